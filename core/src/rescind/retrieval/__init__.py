"""Finding passages, and putting them before a model."""

from rescind.retrieval.prompting import with_passages
from rescind.retrieval.retriever import Hit, Retriever

__all__ = ["Hit", "Retriever", "with_passages"]
