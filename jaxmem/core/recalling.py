"""What the recall tasks ask of a model."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jax import Array

from jaxmem.core.histories import Histories
from jaxmem.core.model import Model
from jaxmem.core.parameter import Prior, Value, option, param
from jaxmem.core.study import PairList
from jaxmem.core.supports import SCALE

MAX_STEPS = 100_000
"""The bound on the steps of one list's search."""


class Recaller(Model):
    """A model that can do a recall task. If it also recognises, put this first among its bases."""

    recall_only: ClassVar[frozenset[str]] = frozenset()
    """The parameters that play no part in recognition."""

    @abstractmethod
    def uses(self, task: Any) -> Mapping[str, bool]:
        """The parameters that play a part in a recall task, and whether it identifies each."""

    def recall_defaults(self, task: Any) -> dict[str, Value]:
        """`defaults`, for a recall task. A prior's median serves for any that it leaves out."""
        return {}

    def idle(self, task: Any) -> set[str]:
        return set(self.specs()) - set(self.uses(task)) if task.is_recall else set(self.recall_only)

    def defaults(self, task: Any) -> dict[str, Value]:
        if not task.is_recall:
            return super().defaults(task)
        medians = {name: spec.prior.median for name, spec in self.specs().items()}
        found = medians | self.recall_defaults(task)
        return {name: np.array(x, float) for name, x in found.items() if x is not None}

    def needs(self, name: str, task: Any) -> bool:
        if not task.is_recall:
            return super().needs(name, task)
        # Recognition of single words leaves the association out, so it is declared optional.
        return name == "association" or not self.spec(name).optional

    def free_by_default(self, task: Any, vary: Mapping[str, str]) -> set[str]:
        if not task.is_recall:
            return super().free_by_default(task, vary)
        return {name for name, is_free in self.uses(task).items() if is_free}

    def unit(self, name: str, task: Any) -> float:
        return 1.0 if task.is_recall else super().unit(name, task)

    def working_set(self, task: Any) -> int:
        return task.working_set(self) if task.is_recall else super().working_set(task)

    def smoothing(self, task: Any) -> dict[str, Value]:
        return {} if task.is_recall else super().smoothing(task)

    def is_stepped(self, task: Any) -> np.ndarray:
        return Model.is_stepped(self, task) if task.is_recall else super().is_stepped(task)


class Retrieval(NamedTuple):
    """For each probe, if its trace has formed: the chance of recall, and its mean latency.

    ``formation`` is the chance that a presentation forms the trace, which then lasts.
    """

    probability: Value
    latency: Value = None
    formation: Value = 1.0


class TraceModel(Recaller):
    """A model whose recall of a pair is a function of its history and of its competitors'."""

    is_timed: ClassVar[bool] = False
    """Whether it predicts latencies."""

    scatter: Value = param(
        None, SCALE, prior=Prior(median=0.3, sd=0.5, spread=0.25), plausible=(0.15, 0.5),
        symbol="σ", meaning="SD of the log of a latency or other measure, around its mean",
    )  # fmt: skip

    @abstractmethod
    def retrieval(self, histories: Histories) -> Retrieval:
        """Arrays ``[probes]``. What they hold for a target that was never shown is ignored."""

    def can_retrieve(self, histories: Histories) -> bool:
        return histories.is_plain and (self.is_timed or not histories.is_known)

    def depends_on_others(self, name: str) -> bool:
        """Whether recall of a pair depends on a parameter's value for the other pairs."""
        return False


def base_time_param() -> Any:
    """Declare the part of a latency that is not retrieval."""
    return param(
        None, SCALE, prior=Prior(median=0.8, sd=0.4, spread=0.2), plausible=(0.5, 1.1),
        symbol="T₀", meaning="seconds taken to read the cue and respond", tabulated=(0.01, 100),
    )  # fmt: skip


@dataclass(frozen=True)
class CuedList(PairList):
    """Pairs that are each tested with one word, whose partner in ``tests`` is the answer.

    Any class after the first ``episodes`` holds pairs that were learned before the experiment.
    """

    episodes: int
    semantic: tuple[bool, ...]
    changed: tuple[bool, ...]


class CleanUpModel(Recaller):
    """A model that retrieves a noisy vector, and responds with the word that is most like it."""

    has_context: ClassVar[bool] = False

    @abstractmethod
    def matches(self, key: Array, study: CuedList) -> Array:
        """Simulate one list: ``[probes, words]``, how well each word matches what is retrieved."""


@dataclass(frozen=True)
class RecallList:
    """A list for free recall: each word's study time, and the filled ``delay`` that follows.

    It has this many ``categories``, and as ``cues`` this many of its words or of its categories.
    """

    seconds: tuple[float, ...]
    delay: float = 0.0
    categories: int = 0
    cues: int = 0
    cues_are_categories: bool = False

    @property
    def length(self) -> int:
        return len(self.seconds)


class Arrangement(NamedTuple):
    """What differs from list to list, numbered from 0: each word's category, and the cues."""

    category: Array
    cues: Array


class FreeRecaller(Recaller):
    """A model of free recall, by either of the two capabilities below."""

    def can_search(self, study: RecallList) -> bool:
        return not study.cues


class SearchModel(FreeRecaller):
    """One that can only be run, so that its likelihood is learned."""

    @abstractmethod
    def recall_list(self, key: Array, study: RecallList, arranged: Arrangement) -> Array:
        """The serial positions that it recalls, from 1 and in order, and then 0 to fill the list.

        A search that reaches `MAX_STEPS` gives −1.
        """


class StepModel(FreeRecaller):
    """One whose state follows from what it has recalled, so that the likelihood is exact.

    Its arrays have the lists on their last axis. The likelihood gives no output under ``floor``.
    """

    floor: float = option(0.0)

    @abstractmethod
    def start(self, study: RecallList, lists: int) -> Any:
        """The state once the list has been studied."""

    @abstractmethod
    def choose(self, state: Any) -> Array:
        """``[words, lists]``: each word's log odds of being next, if it has not been recalled."""

    @abstractmethod
    def update(self, state: Any, word: Array) -> Any:
        """The state after recalling the one-hot ``word[words, lists]``."""

    @abstractmethod
    def stopping(self, recalled: np.ndarray) -> tuple[Array, Array]:
        """The chances of stopping, and of going on, after each of these numbers of recalls."""
