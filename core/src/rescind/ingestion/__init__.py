"""From files to sealed, searchable chunks."""

from rescind.ingestion.ingestor import Ingestor
from rescind.ingestion.uploads import Estimate, Ingested, Upload

__all__ = ["Estimate", "Ingested", "Ingestor", "Upload"]
