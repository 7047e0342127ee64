"""The parts of training and importing that need torch.

Stored weights are safetensors with PEFT's names, one rank throughout, and any scaling folded in.
"""

PREFIX = "base_model.model."
