"""Free recall of a list of words."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmem.core import Model, Simulator
from jaxmem.core.checks import whole_number
from jaxmem.core.parameter import Column
from jaxmem.core.recalling import Arrangement, FreeRecaller, RecallList, StepModel
from jaxmem.ops.lanes import keys
from jaxmem.tasks.base import Likelihood, Task
from jaxmem.tasks.building import PLAIN, Builder
from jaxmem.tasks.coverage import NotLearnedError, covering
from jaxmem.tasks.cued import duration
from jaxmem.tasks.cues import Plan
from jaxmem.tasks.cycles import MAX_TRIALS
from jaxmem.tasks.networks import Network
from jaxmem.tasks.outputs import Outputs, stepped_lists, stepped_race
from jaxmem.tasks.records import Predicted, Seen

MAX_LENGTH = 200
_CURVE_LISTS = 8


class FreeRecall(Task):
    """Study a list, and recall its words in any order.

    Tables are Psifr's, with ``list``, ``position``, ``trial_type`` and ``item``. The pure functions
    give ``[lists, list_length]``: the serial position of each word recalled, from 1, and 0 once
    recall has stopped. With cues or categories there is a last axis of three, which adds the cues
    in order and the category of each serial position, numbered from 1.

    Parameters
    ----------
    list_length, lists
        The words in a list, and the lists that each subject has.
    seconds_per_item
        One number, or one for each serial position.
    delay
        Seconds of distraction before recall.
    categories
        A number of equal categories, which each list shuffles; or each serial position's category.
    cues
        Part-list cues: a number of words, which each list draws afresh, or their serial positions.
        They are used first, in the order given, and are not scored.
    category_cues
        True to give every category's name, or some of the labels in the order to use them.
    cue_order
        For cues that are not listed: ``random``, or ``forward`` or ``backward`` through the list.

    Examples
    --------
    >>> from jaxmem.models import CMR
    >>> FreeRecall(16, lists=28).simulate(CMR(), jax.random.key(0)).shape
    (28, 16)
    """

    response_column: ClassVar[str] = "serial_position"
    first_response: ClassVar[int] = 0
    is_recall: ClassVar[bool] = True
    case_column: ClassVar[str] = "list"
    has_table: ClassVar[bool] = False

    study: RecallList = eqx.field(static=True)
    plan: Plan = eqx.field(static=True)
    lists: int = eqx.field(static=True)

    def __init__(
        self,
        list_length: int = 16,
        seconds_per_item: Iterable[float] | float = 2.0,
        lists: int = 1,
        *,
        delay: float = 0.0,
        categories: Iterable[Hashable] | int = 0,
        cues: Iterable[int] | int = 0,
        category_cues: Iterable[Hashable] | bool = False,
        cue_order: str = "random",
    ) -> None:
        length = whole_number("list_length", list_length, 2, MAX_LENGTH)
        given = seconds_per_item
        seconds = tuple(
            duration("seconds_per_item", x)
            for x in (given if isinstance(given, Iterable) else [given] * length)
        )
        if len(seconds) != length:
            raise ValueError(f"seconds_per_item has {len(seconds)} values for {length} words")
        self.plan = plan = Plan.of(length, categories, cues, category_cues, cue_order)
        self.study = RecallList(
            seconds, duration("delay", delay, may_be_zero=True), len(set(plan.category)),
            plan.count, plan.cues_are_categories,
        )  # fmt: skip
        self.lists = whole_number("lists", lists, 1, MAX_TRIALS // length)

    def __repr__(self) -> str:
        study, pace = self.study, set(self.study.seconds)
        shown = {"seconds_per_item": pace.pop() if len(pace) == 1 else study.seconds}
        shown |= {"lists": self.lists, "delay": study.delay, "categories": study.categories}
        shown |= {"category_cues" if study.cues_are_categories else "cues": study.cues}
        rest = "".join(f", {name}={value}" for name, value in shown.items() if value)
        return f"{type(self).__name__}(list_length={study.length}{rest})"

    @property
    def list_length(self) -> int:
        return self.study.length

    @property
    def responses(self) -> int:
        return self.list_length + 1

    @property
    def fields(self) -> int:
        return 3 if self.study.cues or self.study.categories else 1

    def rows(self) -> list[dict[str, Hashable]]:
        return [{"output_position": n + 1} for n in range(self.list_length)]

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        lists, rows = np.indices((self.lists, self.list_length))
        return rows, {"list": lists + 1}

    def with_lists[T: FreeRecall](self, lists: int, kind: type[T]) -> T:
        copy = object.__new__(kind)
        vars(copy).update(study=self.study, plan=self.plan, lists=lists)
        return copy

    def averaged(self) -> Task:
        return self.with_lists(_CURVE_LISTS, SerialPositions)

    def trainee(self) -> Task:
        return self.with_lists(1, FreeRecall)

    def accepts(self, model: Model) -> bool:
        return isinstance(model, FreeRecaller) and model.can_search(self.study)

    def is_black_box(self, model: Model) -> bool:
        return not isinstance(model, StepModel) or bool(self.networks(model))

    def likelihood(self, model: Model) -> str:
        return "learned" if self.is_black_box(model) else "exact"

    def working_set(self, model: Model) -> int:
        return 8 * self.lists * self.list_length

    def levels(self, model: Model, name: str, column: Column | None) -> dict[Hashable, list[int]]:
        if column is not None:
            raise ValueError(f"{name} cannot vary by {column!r} within one list")
        return super().levels(model, name, column)

    def bind[M: Model](self, model: M, keep: Collection[str] = ()) -> M:
        if isinstance(model, Simulator):
            raise TypeError("for free recall, write a jm.core.SearchModel and its recall_list")
        return super().bind(model, keep)

    def draw(self, bound: Any, key: Array) -> Array:
        for_lists, for_plan = jax.random.split(key)
        arranged = jax.vmap(self.plan.draw)(keys(for_plan, self.lists))
        if isinstance(bound, StepModel):
            recalls = stepped_lists(bound, for_lists, self.study, self.lists)
        else:
            search = jax.vmap(lambda key, own: bound.recall_list(key, self.study, own))
            recalls = search(keys(for_lists, self.lists), arranged)
        return recalls if self.fields == 1 else jax.vmap(self._arranged)(recalls, arranged)

    def given(self, model: Model, counts: Array | None = None) -> Array:
        raise NotLearnedError(model, "a recall depends on the earlier ones; use jm.predict")

    def records(self, responses: ArrayLike) -> Array:
        found = jnp.asarray(responses).reshape(-1, self.list_length, self.fields)
        return found + (np.arange(self.fields) == 0).astype(found.dtype)[None, None]

    def from_records(self, records: np.ndarray) -> np.ndarray:
        found = (records[..., : self.fields] - (np.arange(self.fields) == 0)).astype(np.int32)
        return found if self.fields > 1 else found[..., 0]

    def counted(self, records: np.ndarray) -> np.ndarray:
        responses = records[..., 0]
        return (responses > 1) | ((responses == 1) & ((responses == 1).cumsum(-1) == 1))

    def faults(self, records: Array) -> dict[str, Array]:
        outputs, words = Outputs.of(self.study, records), records[..., 0] > 1
        off = (
            (records[..., 0] < 1) | (records[..., 0] > self.responses) | (records[..., 0] % 1 != 0)
        )
        return {
            f"a serial position is not from 0 to {self.list_length}": off.any(),
            "a word is recalled after the 0 that ends a list": (words[:, 1:] > words[:, :-1]).any(),
            "a word is recalled twice, or is a cue": (outputs.chosen[1:] > outputs.available).any(),
        }

    def seen(self, records: Array) -> Seen:
        outputs = Outputs.of(self.study, records)
        return Seen(outputs.chosen, more=(outputs.said, outputs))

    def predicted(self, model: Model, seen: Seen) -> Predicted:
        bound: Any = self._single(model)
        if not self.is_black_box(bound):
            return Predicted(stepped_race(bound, self.study, seen.more[0]))

        def read(own: Model, network: Any) -> Array:
            said, outputs = seen.more
            race = network.race(own, said, network.traits(outputs))
            return jnp.asarray(race.table(said.is_open).reshape(seen.chosen.shape))

        return Predicted(covering(bound, self.networks(bound), read))

    def _arranged(self, recalls: Array, arranged: Arrangement) -> Array:
        """One list's responses, without the cues among its recalls."""
        if self.study.cues and not self.study.cues_are_categories:
            is_cue = (recalls[:, None] == arranged.cues[None] + 1).any(1)
            recalls = jnp.where(is_cue, 0, recalls)[jnp.argsort(is_cue, stable=True)]
        more = (jnp.pad(x + 1, (0, self.list_length - len(x))) for x in arranged[::-1])
        return jnp.stack([recalls, *more], axis=-1)


class SerialPositions(FreeRecall):
    """Free recall, scored only by whether each word was recalled, for fits of means."""

    response_column: ClassVar[str] = "recall"
    case_column: ClassVar[str] = ""

    @property
    def responses(self) -> int:
        return 2

    @property
    def fields(self) -> int:
        return 0

    def rows(self) -> list[dict[str, Hashable]]:
        return [{"input": n + 1} for n in range(self.list_length)]

    def trainee(self) -> Task:
        return self

    def is_black_box(self, model: Model) -> bool:
        return True

    def accelerated(
        self, model: Model, free: Collection[str], builder: Builder = PLAIN
    ) -> Likelihood | None:
        if self.study.cues and not self.study.cues_are_categories:
            raise ValueError("part-list cues are not scored, so fit them by likelihood")
        return None

    def networks(self, model: Model) -> list[Network]:
        return []

    def draw(self, bound: Any, key: Array) -> Array:
        recalls = self.with_lists(self.lists, FreeRecall).draw(bound, key)
        recalls = recalls.reshape(self.lists, self.list_length, -1)[..., :1]
        found = (recalls == np.arange(1, self.list_length + 1, dtype=np.int32)[None, None]).any(1)
        return jnp.where(recalls[:, 0] < 0, 0, 1 + found.astype(jnp.int32))
