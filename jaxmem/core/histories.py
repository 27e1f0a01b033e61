"""What a task tells a model about a cued test: when each pair was studied, and what competes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Trace:
    """``count`` pairs shown for ``seconds`` at a time, ending ``ages`` ago, oldest first."""

    ages: tuple[float, ...]
    seconds: float
    count: int = 1


@dataclass(frozen=True)
class Probe:
    """One test of one pair.

    ``rivals`` has, for each of the ``cues`` that leads to the target, the other pairs that hold
    that cue. ``others`` is the rest of the list.
    """

    target: Trace
    rivals: tuple[tuple[Trace, ...], ...] = ((),)
    others: tuple[Trace, ...] = ()
    cues: int = 1
    relation: str = "unrelated"
    cue: str = "episodic"
    context: str = "same"


class Histories(NamedTuple):
    """Probes as arrays. On the axis of traces, the target comes first.

    Attributes
    ----------
    ages, shown
        ``[probes, traces, presentations]``, with the latest last. ``shown`` is False for padding.
    seconds, others
        ``[probes, traces]``: the length of a presentation, and the pairs that do not hold the cue.
    rivals, sources
        ``[probes, 2, traces]`` the pairs that hold each cue; ``[probes, 2]`` the cues that count.
    cues, related, crossed, semantic, changed
        ``[probes]``, as in `Probe`.
    is_known
        Whether the facts are so well learned that retrieval never fails, and only takes time.
    is_spaced
        Whether the task is about the spacing of repetitions.
    """

    ages: np.ndarray
    shown: np.ndarray
    seconds: np.ndarray
    others: np.ndarray
    rivals: np.ndarray
    sources: np.ndarray
    cues: np.ndarray
    related: np.ndarray
    crossed: np.ndarray
    semantic: np.ndarray
    changed: np.ndarray
    is_known: bool
    is_spaced: bool

    @classmethod
    def of(
        cls, probes: Sequence[Probe], is_known: bool = False, is_spaced: bool = False
    ) -> Histories:
        held = [
            [(p.target, None)]
            + [(trace, cue) for cue, own in enumerate(p.rivals) for trace in own]
            + [(trace, 2) for trace in p.others]
            for p in probes
        ]
        shape = len(probes), max(map(len, held))
        most = max(1, *(len(trace.ages) for own in held for trace, _ in own))
        ages, shown = np.ones((*shape, most)), np.zeros((*shape, most), bool)
        seconds, counts = np.ones(shape), np.zeros((shape[0], 3, shape[1]))
        for row, own in enumerate(held):
            for index, (trace, kind) in enumerate(own):
                seconds[row, index], spare = trace.seconds, most - len(trace.ages)
                if trace.ages:
                    ages[row, index] = trace.ages[:1] * spare + trace.ages
                    shown[row, index, spare:] = True
                    if kind is not None:
                        counts[row, kind, index] = trace.count
        flags = [
            (p.relation == "related", p.relation == "crossed", p.cue == "semantic",
             p.context == "changed")
            for p in probes
        ]  # fmt: skip
        related, crossed, semantic, changed = np.array(flags).T
        return cls(
            ages, shown, seconds, counts[:, 2], counts[:, :2],
            np.array([np.arange(2) < len(p.rivals) for p in probes]),
            np.array([p.cues for p in probes]), related, crossed, semantic, changed, is_known,
            is_spaced,
        )  # fmt: skip

    @property
    def presentations(self) -> np.ndarray:
        """``[probes, traces]``."""
        return np.asarray(self.shown.sum(-1))

    def check_ages(self, model: object) -> None:
        """For a model that raises an age to a negative power."""
        if not self.ages.all():
            raise ValueError(
                f"{type(model).__name__} is infinite at a delay of 0; give the time that passed"
            )

    @property
    def gaps(self) -> np.ndarray:
        """The time between each presentation and the one before."""
        steps = -np.diff(self.ages, axis=-1, prepend=self.ages[..., :1])
        rest: Any = steps - self.seconds[..., None]
        return rest.clip(0)

    @property
    def fans(self) -> np.ndarray:
        """``[probes, 2]``: the pairs that hold each cue."""
        return np.asarray(1 + self.rivals.sum(-1))

    @property
    def has_meaning(self) -> bool:
        """Whether any words were associated before the experiment."""
        return bool((self.related | self.crossed | self.semantic).any())

    @property
    def is_plain(self) -> bool:
        """Whether unrelated words are tested in the context in which they were studied."""
        return not (self.has_meaning or self.changed.any())

    def kinds(self, *features: np.ndarray) -> int:
        """How many different values the studied targets have of these ``[probes, ...]``."""
        flat = np.column_stack([x.reshape(len(x), -1) for x in features])
        return len(np.unique(flat[self.shown[:, 0].any(-1)], axis=0))

    @property
    def delays(self) -> int:
        """How many different times have passed since the targets were last studied."""
        return self.kinds(self.ages[:, 0, -1])
