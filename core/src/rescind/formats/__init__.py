"""From a file's bytes to its text, with Markdown's marks for headings. A reader's library is imported when needed."""

from rescind.formats.file import File, Parsed
from rescind.formats.reading import read, read_whole

__all__ = ["File", "Parsed", "read", "read_whole"]
