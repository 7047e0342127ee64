"""What an erasure did and saw. The ledger keeps these until the receipt repeats them."""

from rescind.values import Value


class Probe(Value):
    looked_at: str
    sought: int | None = None
    found: int = 0
    control: str | None = None
    """What the same probe was also asked to find, to show that it can."""
    control_found: bool = False
    not_run: str | None = None
    """Why it could not run."""

    @property
    def failed(self) -> bool:
        return self.not_run is None and (self.found > 0 or not self.control_found)


class Artifact(Value):
    kind: str
    count: int
    method: str
    probes: list[Probe] = []


class Change(Value):
    what: str
    before: str
    after: str


class Quality(Value):
    measure: str
    sample: int
    before: float
    after: float
