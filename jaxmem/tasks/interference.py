"""Competition between associations: two lists that share their cues, and the fan effect."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.core.checks import one_of, whole_number
from jaxmem.core.connectionist import PatternNetwork
from jaxmem.core.histories import Probe, Trace
from jaxmem.ops.draws import fine_uniform, secrets
from jaxmem.ops.lanes import keys
from jaxmem.tasks.cued import MAX_PRESENTATIONS, CuedTask, crossed, cycled, duration
from jaxmem.tasks.cued_recall import MAX_PAIRS
from jaxmem.tasks.cycles import MAX_TRIALS
from jaxmem.tasks.teaching import alone, interference_chances


class Interference(CuedTask):
    """Learn a list A-B and then a second list, and give both responses (MMFR).

    Tables have ``b_recalled`` and ``c_recalled`` (0 or 1), the latter for the second list. The pure
    functions number the responses 1 (neither), 2 (second only), 3 (first only) and 4 (both). Each
    response has its own search. Each condition is its own two lists.

    Parameters
    ----------
    pairs, lists
        The pairs in a list, and the times that each subject does each condition.
    paradigm
        ``A-C``, where the second list has the same cues, or ``C-D``, where it has new ones.
    ab_presentations, ac_presentations
        Passes through each list; 0 for a control that lacks it. In a condition with fewer passes
        through the second list than the most, the spare time comes before them.
    delay
        Seconds from the second list to the test. This and the three above are columns if they are
        sequences.
    interval, seconds
        The time between the lists, and for each presentation.

    Examples
    --------
    >>> Interference(paradigm="A-C", ab_presentations=[1, 2]).rows()
    [{'ab_presentations': 1}, {'ab_presentations': 2}]
    """

    response_column: ClassVar[str] = "recalled"
    has_fan: ClassVar[bool] = True

    def __init__(
        self,
        pairs: int = 10,
        lists: int = 1,
        *,
        paradigm: Iterable[str] | str = ("A-C", "C-D"),
        ab_presentations: Iterable[int] | int = 3,
        ac_presentations: Iterable[int] | int = 3,
        delay: Iterable[float] | float = 0.0,
        interval: float = 0.0,
        seconds: float = 2.0,
    ) -> None:
        pairs, seconds = whole_number("pairs", pairs, 1, MAX_PAIRS), duration("seconds", seconds)
        rows = crossed(
            paradigm=paradigm, ab_presentations=ab_presentations,
            ac_presentations=ac_presentations, delay=delay,
        )  # fmt: skip
        names, cycle = ("ab_presentations", "ac_presentations"), pairs * seconds
        passes = [[whole_number(n, row[n], 0, MAX_PRESENTATIONS) for n in names] for _, row in rows]
        if not all(map(any, passes)):
            raise ValueError("a condition must have presentations of one list or the other")
        between = duration("interval", interval, may_be_zero=True) + cycle * np.max(passes, 0)[1]
        probes = []
        for (_, row), times in zip(rows, passes, strict=True):
            one_of("paradigm", row["paradigm"], ("A-C", "C-D"))
            last = duration("delay", row["delay"], may_be_zero=True) + cycle - seconds / 2
            first, second = (
                Trace(cycled(n, cycle, float(age)), seconds)
                for n, age in zip(times, (last + between, last), strict=True)
            )
            shared = row["paradigm"] == "A-C"
            probes.append(
                tuple(
                    Probe(
                        own, ((other,) * shared,),
                        (replace(own, count=pairs - 1), replace(other, count=pairs - shared)),
                    )
                    for own, other in ((first, second), (second, first))
                )
            )  # fmt: skip
        self.kinds, self.probes = tuple(kind for kind, _ in rows), tuple(probes)
        self.sizes, self.lists = (pairs,) * len(rows), lists
        self.measured = self.alternatives = None

    @property
    def responses(self) -> int:
        return 4

    def outcomes(self, responses: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(("b_recalled", "c_recalled"), np.divmod(responses - 1, 2), strict=True))

    def accepts(self, model: Model) -> bool:
        return isinstance(model, PatternNetwork) or super().accepts(model)

    def is_black_box(self, model: Model) -> bool:
        return isinstance(model, PatternNetwork) or super().is_black_box(model)

    def draw(self, bound: Any, key: Array) -> Array:
        """A network has the two lists as in `SequentialLearning`. Time does nothing to it."""
        if not isinstance(bound, PatternNetwork):
            return super().draw(bound, key)
        parts, pairs = [], self.sizes[0]
        for number, (row, (first, second)) in enumerate(zip(self.rows(), self.probes, strict=True)):
            passes = len(first.target.ages), len(second.target.ages)
            chances = partial(
                interference_chances, pairs, passes, bool(first.rivals[0]), first.target.seconds
            )
            for_lists, for_choices = jax.random.split(jax.random.fold_in(key, number))
            found = jax.vmap(partial(alone, chances, bound.at(row)))(keys(for_lists, self.lists))
            right = fine_uniform(secrets(for_choices, 1)[0], found.shape) < found
            parts.append(jnp.where(jnp.isnan(found[:, 0]), 0, 1 + 2 * right[:, 0] + right[:, 1]))
        return jnp.concatenate(parts, 1).astype(jnp.int32)

    def table(self, bound: Any) -> Array:
        first, second = (jnp.stack([1 - p, p], 1) for p in self.recalled(self.retrieval(bound)).T)
        return (first[:, :, None] * second[:, None]).reshape(-1, 4)


class Fan(CuedTask):
    """Verify well-learned sentences that put a person in a location (Anderson, 1974).

    Tables have ``status`` (``old`` or ``new``), ``person_fan``, ``location_fan`` and ``latency``
    in seconds. Errors are not modelled, so any rows with ``correct`` of 0 are left out. Both
    concepts lead to a studied sentence. A foil is rejected once one of them, chosen at random, has
    led to a sentence that does not match.

    Parameters
    ----------
    person_fans, location_fans
        The numbers of sentences that a concept is in.
    trials
        For each combination and status.

    Examples
    --------
    >>> Fan().rows()[1]
    {'status': 'old', 'person_fan': 1, 'location_fan': 2}
    """

    is_known: ClassVar[bool] = True
    has_fan: ClassVar[bool] = True

    def __init__(
        self,
        person_fans: Iterable[int] = (1, 2, 3),
        location_fans: Iterable[int] = (1, 2, 3),
        trials: int = 12,
    ) -> None:
        rows = crossed(
            status=("old", "new"), person_fan=list(person_fans), location_fan=list(location_fans)
        )
        fact, probes = Trace((1.0,), 1.0), []
        for _, row in rows:
            rivals = tuple(
                (replace(fact, count=whole_number("a fan", row[name], 1, MAX_PAIRS) - 1),)
                for name in ("person_fan", "location_fan")
            )
            sources = [rivals] * 2 if row["status"] == "old" else [(own,) for own in rivals]
            probes.append(tuple(Probe(fact, own, cues=2) for own in sources))
        self.kinds, self.probes = tuple(kind for kind, _ in rows), tuple(probes)
        self.sizes, self.lists = (whole_number("trials", trials, 1, MAX_TRIALS),) * len(rows), 1
        self.measured, self.alternatives = "latency", None
