"""One engine for each Model: vLLM, behind the fence."""
