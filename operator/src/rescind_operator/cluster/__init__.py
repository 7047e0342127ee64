"""The operator on Kubernetes.

Kubernetes owns the specs and the ledger owns the statuses. `intake` carries the first one way and `statuses` the
second the other way. Between them run the same reconcilers as on one machine, which know of neither.
"""
