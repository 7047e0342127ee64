"""Proof that a process is gone, from the end of its pod."""

from rescind.ledger import Ledger, leases
from rescind_operator.cluster.api import POD, Kubernetes

ENDED = ("Succeeded", "Failed")


async def reap(ledger: Ledger, kubernetes: Kubernetes) -> None:
    """A pod that is terminating, or on a node that cannot be reached, has not ended. Nor has one that still renews."""
    silent = [lease.holder for lease in await ledger.run(leases.listed) if lease.expired and lease.holder.processes.pod]
    if silent:  # the pods are listed afterwards, so none of theirs is too new to be among them
        alive = {pod["metadata"]["uid"] async for pod in kubernetes.listed(POD) if pod["status"]["phase"] not in ENDED}
        for holder in silent:
            if holder.processes.pod not in alive:
                await ledger.run(leases.end, holder.id)
