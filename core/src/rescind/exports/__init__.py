"""Training corpora: what may reach a trainer, and the record of what did."""
