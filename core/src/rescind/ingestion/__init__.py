"""From files to sealed, searchable chunks."""

from rescind.ingestion.ingestor import Ingestor
from rescind.ingestion.uploads import Ingested, Upload

__all__ = ["Ingested", "Ingestor", "Upload"]
