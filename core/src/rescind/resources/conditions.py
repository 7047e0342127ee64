"""Every condition, and what True means."""

READY = "Ready"
"""A Revocation's receipt is signed. Any other resource can be used."""

BLOCKED = "Blocked"
"""No process releases another byte that depends on the target, and the tombstone is in the journal."""

ERASED = "Erased"
"""The target's keys, text, vectors and cached attention state are gone from all that Rescind controls."""

VERIFIED = "Verified"
"""Each probe that could run found nothing of the target, and did find its control."""

RELEASED = "Released"
"""The newest version of a Model or Adapter has passed its release gate."""

PASSED = "Passed"
"""An Audit of the newest version has ended within its limit."""

OVERDUE = "Overdue"
"""The deadline passed before the receipt was signed."""

STALLED = "Stalled"
"""Nothing more will happen until someone changes something."""

TRAINING = "Training"
"""Not a condition: the reason given while an Adapter is being trained or imported."""

STARTING = "Starting"
"""Not a condition: the reason given while a Datastore or a Model is on its way to Ready."""
