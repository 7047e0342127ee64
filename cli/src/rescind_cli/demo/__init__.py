"""The demo: its story, and a few invented documents that no model can know."""
