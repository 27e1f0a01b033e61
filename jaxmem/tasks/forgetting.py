"""How recall of a pair depends on time: retention and spacing."""

from collections.abc import Iterable
from typing import ClassVar

from jax import Array

from jaxmem.core.checks import whole_number
from jaxmem.core.histories import Probe, Trace
from jaxmem.core.recalling import Retrieval
from jaxmem.tasks.cued import MAX_PRESENTATIONS, CuedTask, crossed, cycled, duration
from jaxmem.tasks.cycles import MAX_TRIALS


class Retention(CuedTask):
    """Pairs that are studied once, and tested after each ``delay``.

    Parameters
    ----------
    delays
        From the end of study to the test, in any unit that suits the model's rates.
    trials
        Pairs tested at each delay.
    seconds
        The length of one trial, in the same unit.
    alternatives
        The responses among which a subject guesses. By default there is no guessing.
    latency
        Whether right responses are timed.
    measure
        In place of ``correct``, a column with a positive measure of retention, such as savings.

    Examples
    --------
    >>> Retention([1, 24], measure="savings").rows()
    [{'delay': 1}, {'delay': 24}]
    """

    def __init__(
        self,
        delays: Iterable[float] = (1, 2, 4, 8, 16, 32),
        trials: int = 40,
        *,
        seconds: float = 1.0,
        alternatives: int | None = None,
        latency: bool = False,
        measure: str | None = None,
    ) -> None:
        if measure is not None and (latency or alternatives):
            raise ValueError("a measure of retention has no latency or alternatives")
        if measure in ("delay", "subject", "list", "count", "latency", "correct"):
            raise ValueError(f"measure={measure!r} is taken; give the column another name")
        rows, seconds = crossed(delay=list(delays)), duration("seconds", seconds)
        self.kinds = tuple(kind for kind, _ in rows)
        ages = [duration("a delay", row["delay"], may_be_zero=True) for _, row in rows]
        self.probes = tuple((Probe(Trace((age,), seconds)),) for age in ages)
        self.sizes, self.lists = (whole_number("trials", trials, 1, MAX_TRIALS),) * len(rows), 1
        self.measured, self.alternatives = "latency" if latency else measure, alternatives


class Spacing(CuedTask):
    """Pairs that are repeated after each ``lag``, and tested after each retention ``interval``.

    Both count the trials that come between, so a lag of 0 is massed.

    Parameters
    ----------
    lags, intervals
        Each is a column if it is a sequence. An interval must be above 0.
    trials, seconds, alternatives, latency
        As in `Retention`.
    presentations
        Of each pair, all at the same lag.
    different
        Ross and Landauer's control: two different pairs take the places of two presentations, and
        a trial is right if either is recalled.

    Examples
    --------
    >>> Spacing([0, 8], 32).rows()
    [{'lag': 0}, {'lag': 8}]
    """

    is_spaced: ClassVar[bool] = True

    def __init__(
        self,
        lags: Iterable[float] | float = (0, 1, 4, 8, 20, 40),
        intervals: Iterable[float] | float = (2, 8, 32),
        trials: int = 40,
        *,
        presentations: int = 2,
        different: bool = False,
        seconds: float = 1.0,
        alternatives: int | None = None,
        latency: bool = False,
    ) -> None:
        times = whole_number("presentations", presentations, 2, MAX_PRESENTATIONS)
        if different and (latency or times > 2):
            raise ValueError("different=True takes two presentations, and has no latency")
        rows, seconds = crossed(lag=lags, interval=intervals), duration("seconds", seconds)
        probes = []
        for _, row in rows:
            cycle = (duration("a lag", row["lag"], may_be_zero=True) + 1) * seconds
            ages = cycled(times, cycle, duration("an interval", row["interval"]) * seconds)
            each = [(age,) for age in ages] if different else [ages]
            probes.append(tuple(Probe(Trace(own, seconds)) for own in each))
        self.kinds, self.probes = tuple(kind for kind, _ in rows), tuple(probes)
        self.sizes, self.lists = (whole_number("trials", trials, 1, MAX_TRIALS),) * len(rows), 1
        self.measured, self.alternatives = "latency" if latency else None, alternatives

    def recalled(self, found: Retrieval) -> Array:
        return 1 - (1 - super().recalled(found)).prod(1, keepdims=True)
