"""Audits: probes of what weights have memorised, samples of corpora, and the gate that rests on them."""
