"""The reconcilers, and the driver that feeds them from the ledger."""
