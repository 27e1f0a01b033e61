"""Cued recall of a list of pairs."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from itertools import count as numbers
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Items, Model
from jaxmem.core.checks import one_of, whole_number
from jaxmem.core.histories import Probe, Trace
from jaxmem.core.parameter import Column
from jaxmem.core.recalling import CleanUpModel, CuedList, TraceModel
from jaxmem.ops.draws import fine_uniform, secrets
from jaxmem.tasks.axes import Storage
from jaxmem.tasks.base import Likelihood
from jaxmem.tasks.building import PLAIN, Builder
from jaxmem.tasks.cued import MAX_PRESENTATIONS, CuedTask, cycled, duration
from jaxmem.tasks.cycles import classes_of

MAX_PAIRS = 10_000


@dataclass(frozen=True)
class CuedPairs:
    """One class of pairs in each list.

    Parameters
    ----------
    count, repetitions, seconds
        Distinct pairs, the presentations of each, and the length of a presentation.
    relation
        What a pair's first word was associated with before the experiment: nothing on the list
        (``unrelated``), its partner (``related``), or the second word of another pair
        (``crossed``, as in doctor–king and queen–nurse).
    cue
        Its first word (``episodic``), or an unstudied associate of its second (``semantic``).
    context
        The test's: the ``same`` as at study, or ``changed``.
    """

    count: int
    _: KW_ONLY
    repetitions: int = 1
    seconds: float = 1.0
    relation: str = "unrelated"
    cue: str = "episodic"
    context: str = "same"

    def __post_init__(self) -> None:
        one_of("relation", self.relation, ("unrelated", "related", "crossed"))
        one_of("cue", self.cue, ("episodic", "semantic"))
        one_of("context", self.context, ("same", "changed"))
        whole_number("count", self.count, 1 + (self.relation == "crossed"), MAX_PAIRS)
        whole_number("repetitions", self.repetitions, 1, MAX_PRESENTATIONS // 2)
        duration("seconds", self.seconds)


class CuedRecall(CuedTask):
    """Study pairs, and then give the second word of each in response to a cue.

    Tables have ``correct`` (0 or 1) and perhaps ``latency``. An omission and an intrusion are both
    errors. For a model that forgets with time, each pair lies in the middle of the list and of a
    test that runs at the same pace, with its presentations spread evenly.

    Parameters
    ----------
    list_length, lists
        The pairs in a list, and the lists that each subject has.
    classes, column
        ``{label: CuedPairs}`` for pairs that are mixed in one list, and the labels' column.
    delay
        Seconds between the list and its test.
    latency
        Whether right responses are timed, in seconds.
    lexicon
        For a model that cleans up what it retrieves, the words it knows beyond the list's.
    repetitions, seconds, relation, cue, context
        As in `CuedPairs`, for a list with one class.

    Examples
    --------
    >>> pairs = {kind: CuedPairs(10, relation=kind) for kind in ("unrelated", "crossed")}
    >>> CuedRecall(classes=pairs, column="relation").rows()
    [{'relation': 'unrelated'}, {'relation': 'crossed'}]
    """

    classes: tuple[CuedPairs, ...] = eqx.field(static=True)
    storage: Storage = eqx.field(static=True)
    lexicon: int = eqx.field(static=True)
    delay: float = eqx.field(static=True)

    def __init__(
        self,
        list_length: int | None = None,
        lists: int = 1,
        *,
        classes: Mapping[Any, CuedPairs] | None = None,
        column: str | tuple[str, ...] = "item_class",
        delay: float = 0.0,
        latency: bool = False,
        lexicon: int = 50,
        **settings: Any,
    ) -> None:
        length = 20 if list_length is None and classes is None else list_length
        found, columns, labels = classes_of(CuedPairs, length, classes, column, settings)
        if taken := {"correct", "latency"} & set(columns):
            raise ValueError(f"column={taken.pop()!r} is taken by the responses")
        self.classes, self.storage = found, Storage(columns, labels)
        self.lexicon = whole_number("lexicon", lexicon, 0, MAX_PAIRS)
        self.delay = duration("delay", delay, may_be_zero=True)
        self.kinds = tuple(tuple(zip(columns, label, strict=True)) for label in labels)
        self.probes = tuple((probe,) for probe in _probes(found, self.delay))
        self.sizes, self.lists = tuple(own.count for own in found), lists
        self.measured, self.alternatives = "latency" if latency else None, None

    def accepts(self, model: Model) -> bool:
        if not isinstance(model, CleanUpModel):
            return super().accepts(model)
        return not self.measure and (model.has_context or not self.histories.changed.any())

    def is_black_box(self, model: Model) -> bool:
        return isinstance(model, CleanUpModel) or super().is_black_box(model)

    def working_set(self, model: Model) -> int:
        if not isinstance(model, CleanUpModel):
            return super().working_set(model)
        return 16 * len(self._study().origins) * max(getattr(model, "features", 1), sum(self.sizes))

    def levels(self, model: Model, name: str, column: Column | None) -> dict[Hashable, list[int]]:
        found = super().levels(model, name, column)
        if len(found) > 1 and isinstance(model, TraceModel) and model.depends_on_others(name):
            raise ValueError(f"{name} cannot vary by {column!r} within one list")
        # Every trace takes part in what each cue retrieves.
        everything = list(range(len(self.kinds)))
        return dict.fromkeys(found, everything) if isinstance(model, CleanUpModel) else found

    def accelerated(
        self, model: Model, free: Collection[str], builder: Builder = PLAIN
    ) -> Likelihood | None:
        if isinstance(model, CleanUpModel):
            self.storage.check(model)  # type: ignore[arg-type]
        return super().accelerated(model, free, builder)

    def draw(self, bound: Any, key: Array) -> Array:
        if not isinstance(bound, CleanUpModel):
            return super().draw(bound, key)
        memory: Any = self.storage(bound)  # type: ignore[arg-type]
        study = memory.stored(self._study())
        cues, answers = np.array(study.tests).T
        is_cue = cues[:, None] == np.arange(len(study.origins))[None]

        def one(key: Array) -> Array:
            for_list, for_ties = jax.random.split(key)
            matches = jnp.where(is_cue, -jnp.inf, memory.matches(for_list, study))
            best = (matches >= matches.max(1, keepdims=True)) & ~is_cue
            share = best[np.arange(len(cues)), answers] / best.sum(1, dtype=jnp.float32)
            right = fine_uniform(secrets(for_ties, 1)[0], cues.shape) < share
            # Only a network that diverged has no best match.
            return jnp.where(best.any(1), 1 + right, 0).astype(jnp.int32)

        return jax.lax.map(one, jax.random.split(key, self.lists))

    def _study(self) -> CuedList:
        """Number the words. What was associated before the experiment is one more class."""
        word, pairs, tests, prior = numbers(), [], [], []
        for own in self.classes:
            studied = [(next(word), next(word)) for _ in range(own.count)]
            cued = [(a if own.cue == "episodic" else next(word), b) for a, b in studied]
            prior += cued if own.cue == "semantic" else []
            if own.relation != "unrelated":
                turn = own.relation == "crossed"
                prior += [(a, studied[n - turn][1]) for n, (a, _) in enumerate(studied)]
            pairs += studied
            tests += cued
        items = [
            Items(c.count, targets=0, repetitions=c.repetitions, seconds=c.seconds)
            for c in self.classes
        ]
        items += [Items(len(prior), targets=0, seconds=items[0].seconds)] if prior else []
        each = [own for own in self.classes for _ in range(own.count)]
        return CuedList(
            tuple(items), (*pairs, *prior), tuple(tests), (), (0,) * (next(word) + self.lexicon),
            len(self.classes), tuple(own.cue == "semantic" for own in each),
            tuple(own.context == "changed" for own in each),
        )  # fmt: skip


def _probes(classes: tuple[CuedPairs, ...], delay: float) -> list[Probe]:
    study = sum(own.count * own.repetitions * own.seconds for own in classes)
    wait = delay + sum(own.count * own.seconds for own in classes) / 2
    traces = []
    for own in classes:
        cycle = study / own.repetitions
        ages = cycled(own.repetitions, cycle, wait + (cycle - own.seconds) / 2)
        traces.append(Trace(ages, own.seconds, own.count))
    return [
        Probe(
            replace(traces[index], count=1),
            others=tuple(replace(x, count=x.count - (n == index)) for n, x in enumerate(traces)),
            relation=own.relation, cue=own.cue, context=own.context,
        )
        for index, own in enumerate(classes)
    ]  # fmt: skip
