"""What the tasks share that run lists through a memory, each time from empty."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping
from functools import partial
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import EvidenceModel, Model, StudyList
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import Connectionist
from jaxmem.core.items import MAX_ITEMS
from jaxmem.core.parameter import Column, columns_of
from jaxmem.core.pytree import Pytree
from jaxmem.core.study import Trials
from jaxmem.tasks.axes import Axes, Storage
from jaxmem.tasks.base import Likelihood, Task
from jaxmem.tasks.building import PLAIN, Builder
from jaxmem.tasks.coverage import covering
from jaxmem.tasks.dependence import Dependence
from jaxmem.tasks.emulation import Emulator, can_learn, learn

MAX_TRIALS = 10_000_000

type Labels = tuple[tuple[Hashable, ...], ...]


def counted(name: str, low: int, high: int) -> Callable[[int], int]:
    """The converter that checks a size of a task."""
    return partial(whole_number, name, low=low, high=high)


class ListTask(Task):
    """``lists`` cycles of study and test. ``labels`` has each class's value in each of ``columns``.

    Responses have the shape ``[lists, trials]``, with a list's trials in the order of `rows`.
    """

    emulator_kind: ClassVar[type[Emulator]]

    study: StudyList = eqx.field(static=True)
    lists: int = eqx.field(static=True, converter=counted("lists", 1, MAX_TRIALS))
    columns: tuple[str, ...] = eqx.field(static=True)
    labels: Labels = eqx.field(static=True)

    def __check_init__(self) -> None:
        whole_number("the number of studied items", self.list_length, 1, MAX_ITEMS)
        trials = sum(kind.size for kind in self.scored.probes)
        whole_number("the number of test trials", self.lists * trials, 1, MAX_TRIALS)
        _check_pools(self.study)
        if self.response_column in self.columns:
            raise ValueError(f"column={self.response_column!r} is taken by the responses")

    @property
    def list_length(self) -> int:
        """Distinct items studied in each list."""
        return sum(items.count for items in self.study.classes)

    @property
    def scored(self) -> Trials:
        return self.study

    @property
    def memory(self) -> Storage:
        classes = zip(self.labels, self.study.classes, strict=True)
        return Storage(self.columns, tuple(label for label, items in classes if items.count))

    @abstractmethod
    def evidence_probabilities(self, model: EvidenceModel, source: Any) -> Array:
        """Probabilities from a table or an emulator, or by transform if ``source`` is None."""

    @abstractmethod
    def tabulated(self, model: EvidenceModel, free: Collection[str], builder: Builder) -> Any:
        """A source that is quicker than the transform, or None."""

    def has_transform(self, model: EvidenceModel) -> bool:
        return model.has_cdf(self.study)

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        sizes = [kind.size for kind in self.scored.probes]
        kinds = np.repeat(np.arange(len(sizes)), sizes)
        lists, rows = np.meshgrid(np.arange(1, self.lists + 1), kinds, indexing="ij")
        return rows, {"list": lists}

    def likelihood(self, model: Model) -> str:
        if isinstance(model, EvidenceModel) and (self._own(model) or not self.has_transform(model)):
            return "learned"
        return super().likelihood(model)

    def levels(self, model: Model, name: str, column: Column | None) -> dict[Hashable, list[int]]:
        if column and model.spec(name).per_item and set(columns_of(column)) <= set(self.columns):
            # Every trace takes part in the match to every probe.
            return {label: self.rows_using(model, name) for label in self.memory.levels(column)}
        return super().levels(model, name, column)

    def accelerated(
        self, model: Model, free: Collection[str], builder: Builder = PLAIN
    ) -> Likelihood | None:
        if self.is_black_box(model) or not isinstance(model, EvidenceModel):
            return super().accelerated(model, free, builder)
        if self.likelihood(model) != "learned":
            if (table := self.tabulated(model, free, builder)) is not None:
                return Accelerated(self, table)
            # With their many kinds of probe, other lists would take an hour to fit by transform.
            if self.study.is_plain or not self.has_spline(model, free):
                return self
        if not self.has_spline(model, free):
            return None
        lists = max((emulator.lists for emulator in self._own(model)), default=None)
        return Accelerated(self, self.learned(model, free, lists, builder), is_learned=True)

    def has_spline(self, model: Model, free: Collection[str]) -> bool:
        """Whether the likelihood can be learned from the evidence, which beats a black box."""
        if not isinstance(model, EvidenceModel) or not getattr(model, "has_spline", True):
            return False
        self.memory.check(model)
        return can_learn(Axes.of(self.emulator_kind.stripped(model), free))

    def learned(
        self, model: EvidenceModel, free: Collection[str], lists: int | None, builder: Builder
    ) -> Emulator:
        kind, work = self.emulator_kind, model.working_set(self)
        return learn(kind, model, self.memory, self.scored, free, lists, work, builder)

    def dependence(self, model: Model) -> Dependence | None:
        if not isinstance(model, EvidenceModel):
            return None
        return Dependence(self.memory, self.scored, self.lists)

    def _evidence(self, model: EvidenceModel, key: Array) -> Array:
        """``[lists, trials]``."""
        memory, keys = self.memory(model), jax.random.split(key, self.lists)
        return jax.lax.map(lambda k: self.scored.evidence(memory, k), keys)

    def _flagged(self, model: Model, responses: Array, evidence: Array) -> Array:
        """A network that diverged gives no responses, which are 0."""
        return (
            jnp.where(jnp.isnan(evidence), 0, responses)
            if isinstance(model, Connectionist)
            else responses
        )

    def _by_evidence(self, model: EvidenceModel) -> Array:
        if self.likelihood(model) != "learned":
            return self.evidence_probabilities(model, None)
        self.memory.check(model)
        return covering(model, self._own(model), self.evidence_probabilities)

    def _own(self, model: EvidenceModel) -> list[Emulator]:
        splines = (own for own in model.emulators if isinstance(own, Emulator))
        return [own for own in splines if (own.trials, own.storage) == (self.scored, self.memory)]

    def _described(self, **sizes: Any) -> str:
        values = zip(self.columns, zip(*self.labels, strict=True), strict=True)
        shown = sizes | {"lists": self.lists} | {column: list(own) for column, own in values}
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in shown.items())})"


class Accelerated(Pytree):
    """A task's likelihood, read from a table or an emulator."""

    task: ListTask
    source: Any
    is_learned: bool = eqx.field(default=False, static=True)

    def given(self, model: Model, counts: Array | None = None) -> Array:
        bound: Any = self.task._single(model)
        return self.task.evidence_probabilities(bound, self.source)

    def dependence(self, model: Model) -> Dependence | None:
        return self.task.dependence(model)


def classes_of[C](
    kind: type[C], list_length: int | None, classes: Mapping[Any, C] | None,
    column: str | tuple[str, ...], settings: dict[str, Any],
) -> tuple[tuple[C, ...], tuple[str, ...], Labels]:  # fmt: skip
    """A task's classes, the columns that label them, and each class's value in each."""
    name: str = kind.__name__
    if classes is None:
        length = whole_number(
            "list_length", 32 if list_length is None else list_length, 1, MAX_ITEMS
        )
        return (kind(length, **settings),), (), ((),)  # type: ignore[call-arg]
    if settings:
        raise TypeError(f"with classes, give {', '.join(settings)} inside each {name}")
    if not isinstance(classes, Mapping) or not all(isinstance(c, kind) for c in classes.values()):
        raise TypeError(f"classes must map labels to {name}, as in {{'weak': jm.tasks.{name}(16)}}")
    held = sum(vars(items)["count"] for items in classes.values())
    if list_length not in (None, held):
        raise ValueError(f"list_length is {list_length}; the classes hold {held}")
    return tuple(classes.values()), *labelled(column, classes)


def labelled(column: str | tuple[str, ...], keys: Collection) -> tuple[tuple[str, ...], Labels]:
    """One column or several, and the labels as tuples to match."""
    columns = (column,) if isinstance(column, str) else tuple(column)
    labels = tuple((label,) if isinstance(column, str) else label for label in keys)
    taken = "subject", "list", "status", "rating", "count"
    for name in columns:
        if name in taken or columns.count(name) > 1:
            raise ValueError(f"column={name!r} is taken; give the classes another column")
    for label in labels:
        if not isinstance(label, tuple) or len(label) != len(columns):
            raise ValueError(f"a class needs a label for each of {columns}, got {label!r}")
    return columns, labels


def _check_pools(study: StudyList) -> None:
    pools = study.pools()
    if pools and sum(map(len, pools.values())) < len(study.words):
        raise ValueError(
            "only some classes have vectors, so the others would be random and easy to tell from "
            "them; give every class vectors, those of lures included"
        )
    for pool, words in pools.items():
        if len(words) > len(pool.values):
            raise ValueError(
                f"a list needs {len(words)} different words, lures included, "
                f"but vectors has only {len(pool.values)} rows"
            )
    if len({pool.values.shape[1] for pool in pools}) > 1:
        raise ValueError("the classes' vectors have different numbers of features")
    distinct = [set(map(np.ndarray.tobytes, pool.values)) for pool in pools]
    if sum(map(len, distinct)) > len(set().union(*distinct)):
        raise ValueError(
            "two classes' vectors have a row in common, so one word could be both target and "
            "lure; give the classes the same array, or arrays that do not overlap"
        )
