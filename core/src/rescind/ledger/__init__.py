"""The ledger: the one record of resources, documents, keys, tombstones, leases, jobs and receipts.

Each module here holds operations: plain functions whose first argument is a `Transaction`. `Ledger.run` gives one its
own transaction, in whichever process holds the database connection.
"""

from rescind.ledger.access import Bell, Ledger, Topic, until
from rescind.ledger.transaction import Transaction

__all__ = ["Bell", "Ledger", "Topic", "Transaction", "until"]
