"""The length of a run of the sampler."""

from dataclasses import dataclass

from jaxmem.core.checks import one_of, whole_number


@dataclass(frozen=True)
class Schedule:
    """How many chains to run, for how long, and by which method."""

    chains: int
    warmup: int
    draws: int
    method: str = "nuts"

    def __post_init__(self) -> None:
        one_of("method", self.method, ("nuts", "svi", "prior"))
        whole_number("chains", self.chains, 1, 1024)
        whole_number("warmup", self.warmup, 1, 10**7)
        whole_number("draws", self.draws, 4, 10**7)

    @property
    def steps(self) -> int:
        return self.chains * (self.warmup + self.draws)
