"""The domain: what may be stored where, who may read it, and how it is taken back."""
