"""Unlearning layers: a stopgap for content that is in base weights. They suppress it, and erase nothing."""
