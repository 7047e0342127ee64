"""The fence: no process releases what a tombstone covers, and one that cannot tell releases nothing."""

from rescind.fence.fence import Fence, Hold, acknowledged, reap
from rescind.fence.journal import Journal
from rescind.fence.view import View

__all__ = ["Fence", "Hold", "Journal", "View", "acknowledged", "reap"]
