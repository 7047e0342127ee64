"""kNN-LM inside an engine. The replica keeps the keys under its lease, and vLLM's workers mix from shared memory.

Qdrant only stores the keys: they are sealed there, and a step cannot wait for a call to it.
"""
