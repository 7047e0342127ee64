"""Receipts: in-toto statements in DSSE envelopes, each with its place in an append-only log."""
