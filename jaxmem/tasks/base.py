"""What the verbs ask of a task."""

from abc import abstractmethod
from collections.abc import Collection, Hashable, Mapping
from functools import partial
from typing import Any, ClassVar, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmem.core import Model, Simulator, Value
from jaxmem.core.checks import is_traced
from jaxmem.core.model import check_is_model
from jaxmem.core.parameter import Column, level_of
from jaxmem.core.pytree import Pytree
from jaxmem.tasks.building import PLAIN, Builder
from jaxmem.tasks.coverage import NotLearnedError, covering
from jaxmem.tasks.networks import Network
from jaxmem.tasks.records import Predicted, Seen, log_probs, one_hot, ranks


class Likelihood(Protocol):
    """A pytree that gives a task's response probabilities: the task, or a faster stand-in.

    For a task with records, it has `Task.seen` and `Task.predicted` in place of ``given``.
    """

    def given(self, model: Model, counts: Array | None = None) -> Array:
        """Probabilities ``[rows, responses]``. In a sequence each is given the earlier counts."""

    def dependence(self, model: Model) -> Any:
        """What says how much this model's trials are correlated, or None if they are not."""


class Task(Pytree):
    """A design whose trials fall into a few kinds, each with one of K responses.

    A table of counts has a row for each kind of trial and a column for each response. Where that
    loses something, the likelihood reads `records` instead; see `jaxmem.tasks.records`.
    """

    response_column: ClassVar[str]
    first_response: ClassVar[int] = 1
    """What tables call the response that the pure functions number 1."""

    is_sequence: ClassVar[bool] = False
    """Whether each row is one trial, whose response may depend on the earlier ones."""

    is_recall: ClassVar[bool] = False

    times_every_response: ClassVar[bool] = False
    """Whether each response has a `measure`, and not only the last, which is the right one."""

    is_signed: ClassVar[bool] = False
    """Whether the `measure` can be 0 or less."""

    has_table: ClassVar[bool] = True
    """Whether a model can have `probabilities`, short of simulating it."""

    case_column: ClassVar[str] = ""
    """The column that names each case of the records, if its trials depend on each other."""

    @property
    def fields(self) -> int:
        """The numbers in the record of a trial; 0 if counts say everything."""
        return 0

    @property
    def measure(self) -> str | None:
        """The column of a continuous response, which is a record's second field."""
        return None

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one subject's responses."""
        return (*self.trials()[0].shape, *[self.fields] * (self.fields > 1))

    @property
    def cases(self) -> int:
        """The most trials that a subject has in one row."""
        return int(np.bincount(self.trials()[0].ravel()).max())

    @property
    @abstractmethod
    def responses(self) -> int:
        """The number of response options."""

    @abstractmethod
    def rows(self) -> list[dict[str, Hashable]]:
        """The column values that identify each kind of trial."""

    @abstractmethod
    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each trial's row, in the shape of the responses, and columns that describe trials."""

    @abstractmethod
    def accepts(self, model: Model) -> bool:
        """Whether the model has a capability that this task can use."""

    def draw(self, bound: Any, key: Array) -> Array:
        """`simulate` for a bound model. Unless a task knows better, the model runs each list."""
        return jax.lax.map(partial(self._respond, bound), jax.random.split(key, self._lists))

    def table(self, bound: Any) -> Array:
        """`probabilities` for a bound model whose likelihood the task can work out."""
        raise NotLearnedError(bound)

    def mean_measure(self, model: Model) -> Array:
        """The mean of the `measure` in each row."""
        raise TypeError(f"{type(self).__name__} has no measure")

    def outcomes(self, responses: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of a table, for responses that are numbered from 1."""
        shift = self.first_response - 1
        return {self.response_column: responses + shift if shift else responses}

    def recorded_columns(self, given: np.ndarray) -> dict[str, np.ndarray]:
        """The same for what `simulate` gives, with any further fields."""
        values = self.outcomes((given[..., 0] if self.fields > 1 else given).astype(np.int64))
        return values | ({self.measure: given[..., 1].astype(float)} if self.measure else {})

    def averaged(self) -> Task:
        """The task whose rows have the means that a fit by least squares compares."""
        return self

    def expected(self) -> Task:
        """The task whose rows `jaxmem.predict` gives."""
        return self

    def trainee(self) -> Task:
        """The task for which a network is trained, if one can serve several."""
        return self

    def records(self, responses: ArrayLike) -> Array:
        """``[cases, rows, fields]`` from what `simulate` gives."""
        rows = self.trials()[0].ravel()
        flat = jnp.pad(jnp.asarray(responses).reshape(len(rows), -1), ((0, 1), (0, 0)))
        index = np.full((self.cases, len(self.rows())), len(rows))
        index[ranks(rows), rows] = np.arange(len(rows))
        return flat[index]

    def from_records(self, records: np.ndarray) -> np.ndarray:
        """The inverse of `records`, with any leading axes."""
        rows = self.trials()[0]
        found = records[..., ranks(rows.ravel()).reshape(rows.shape), rows, : max(self.fields, 1)]
        return found if self.fields > 1 else found[..., 0].astype(np.int32)

    def counted(self, records: np.ndarray) -> np.ndarray:
        """Which trials of ``records[..., cases, rows, fields]`` have a term in the likelihood."""
        return records[..., 0] > 0

    def seen(self, records: Array) -> Seen:
        return Seen(one_hot(records[..., 0], self.responses))

    def predicted(self, model: Model, seen: Seen) -> Predicted:
        """Each trial's distribution, given the earlier trials of its case."""
        return Predicted(self.probabilities(model).T[..., None])

    def faults(self, records: Array) -> dict[str, Array]:
        """Whether each thing is so that would make one subject's records invalid."""
        given = one_hot(records[..., 0], self.responses).sum()
        return {f"a response is not from 1 to {self.responses}": given != self.trials()[0].size}

    def simulate(self, model: Model, key: Array) -> Array:
        """One subject's responses, numbered from 1, from the faithful process."""
        bound = self._single(model)
        return (Task if isinstance(bound, Simulator) else type(self)).draw(self, bound, key)

    def probabilities(self, model: Model) -> Array:
        """Response probabilities ``[rows, responses]``."""
        return self.given(model, None)

    def given(self, model: Model, counts: Array | None = None) -> Array:
        """`probabilities`, each given the ``counts`` of the earlier rows if this is a sequence."""
        bound = self._single(model)
        if not self.is_black_box(bound):
            return self.table(bound)
        if self.is_sequence and counts is None:
            raise NotLearnedError(bound, "a response's probability depends on the earlier ones")
        return covering(bound, self.networks(bound), lambda own, net: net.given(own, counts))

    def row_probabilities(self, model: Model, row: int) -> Array:
        """One row of `probabilities`."""
        return self.probabilities(model)[row]

    def one_list(self) -> dict[str, np.ndarray]:
        """Each column's value on the trials of one list, in the order of the responses.

        Examples
        --------
        >>> from jaxmem.tasks import Recognition
        >>> Recognition(2).one_list()["status"].tolist()
        ['old', 'old', 'new', 'new']
        """
        rows, trials = self.rows(), self.trials()[0][0]
        return {name: np.array([row[name] for row in rows])[trials] for name in rows[0]}

    def networks(self, model: Model) -> list[Network]:
        if not model.emulators or is_traced(self):
            return []
        same = self.trainee()
        return [own for own in model.emulators if isinstance(own, Network) and own.task == same]

    def is_black_box(self, model: Model) -> bool:
        """Whether the likelihood comes from a network that has seen only responses."""
        return isinstance(model, Simulator) or bool(self.networks(model))

    def log_prob(self, model: Model, responses: ArrayLike) -> Array:
        """The sum of the responses' log probabilities, differentiable in the parameters."""
        responses = self._checked(responses)
        if self.fields:
            total, is_valid = self.recorded_log_prob(model, responses, self)
            return jnp.where(is_valid, total, jnp.nan)
        counts = self.tally(responses)
        total = log_likelihood(self.given(model, counts), counts).sum()
        # Under jit a response off the scale cannot raise, and must not be dropped quietly.
        return jnp.where(counts.sum() == responses.size, total, jnp.nan)

    def recorded_log_prob(self, model: Model, responses: Array, source: Any) -> tuple[Array, Array]:
        """`log_prob` by this task or its stand-in, and whether the responses are valid."""
        records = self.records(responses)
        seen, faults = source.seen(records), jnp.stack(list(self.faults(records).values()))
        return log_probs(source.predicted(model, seen), seen).sum(), ~faults.any()

    def tally(self, responses: Array) -> Array:
        """Counts ``[rows, responses]`` of one subject's responses."""
        if self.fields:
            given = self.records(responses)[..., 0].astype(jnp.int32)
            return jax.vmap(partial(jnp.bincount, length=self.responses + 1), 1)(given)[:, 1:]
        rows, flat = self.trials()[0].ravel(), responses.ravel()
        given = flat[None, :] == np.arange(1, self.responses + 1, dtype=np.int32)[:, None]
        return jnp.stack(
            [(given & (rows == r)[None]).sum(1, dtype=jnp.int32) for r in range(len(self.rows()))]
        )

    def bind[M: Model](self, model: M, keep: Collection[str] = ()) -> M:
        """The model with its task-dependent defaults filled in, after checking that it suits.

        What the task ignores becomes None where it can, unless another task needs it kept.
        """
        check_is_model(model)
        if not (isinstance(model, Simulator) or self.accepts(model)):
            raise TypeError(f"{type(model).__name__} cannot do the {type(self).__name__} task")
        model.check(self)
        specs, ignored = model.specs(), self.ignores(model)
        dropped = [n for n in ignored if n not in keep and specs[n].default is None]
        model = model.with_values(dict.fromkeys(dropped)) if dropped else model
        unset = (name for name in specs if getattr(model, name) is None and name not in ignored)
        missing = [name for name in unset if model.needs(name, self)]
        if missing:
            defaults = model.defaults(self)
            model = model.with_values({name: defaults[name] for name in missing})
        for name, spec in (item for item in specs.items() if item[0] not in ignored):
            for leaf in jax.tree.leaves(getattr(model, name)) if spec.support.vector else ():
                given, shape = np.shape(leaf)[-spec.support.axes :], model.shape_of(name, self)
                if given != shape:
                    has, needs = (" × ".join(map(str, sizes)) for sizes in (given, shape))
                    raise ValueError(f"{name} has {has} values, but {self.needing()} {needs}")
        # JAX ties a NumPy constant to the precision it was first traced at; a view is new.
        return jax.tree.map(lambda x: x.view() if isinstance(x, np.ndarray) else x, model)

    def needing(self) -> str:
        """What sets the size of a parameter, for a message."""
        return f"{self.responses} {self.response_column}s need"

    def unknown(self, row: Mapping[str, Hashable]) -> str:
        """Why the task has no row with these column values, if it can say."""
        return ""

    def likelihood(self, model: Model) -> str:
        """``exact``, ``numerical`` or ``learned``."""
        return "learned" if self.is_black_box(model) else model.likelihood

    def ignores(self, model: Model) -> set[str]:
        """The parameters that play no part in this task."""
        return model.idle(self)

    def free_by_default(self, model: Model, vary: Mapping[str, str]) -> set[str]:
        """The parameters that this task identifies."""
        return model.free_by_default(self, vary) - self.ignores(model)

    def levels(self, model: Model, name: str, column: Column | None) -> dict[Hashable, list[int]]:
        """The rows that depend on each level of a parameter varied by one of the task's columns."""
        levels: dict[Hashable, list[int]] = {}
        rows = self.rows()
        for index in self.rows_using(model, name):
            levels.setdefault(level_of(column, rows[index]), []).append(index)
        return levels

    def rows_using(self, model: Model, name: str) -> list[int]:
        """The rows that depend on a parameter."""
        wanted = model.applies(name).items()
        return [index for index, row in enumerate(self.rows()) if wanted <= row.items()]

    def guess(self, model: Model, rows: list[dict], counts: np.ndarray) -> dict[str, Value]:
        """Rough estimates ``[groups, ...]`` from ``counts[groups, rows, responses]``."""
        return {}

    def guess_criteria(
        self, model: Model, rough: dict[str, Value], rows: list[dict], counts: np.ndarray
    ) -> np.ndarray | None:
        """Criteria for these rows alone, where the evidence scale depends on the task."""
        return None

    def accelerated(
        self, model: Model, free: Collection[str], builder: Builder = PLAIN
    ) -> Likelihood | None:
        """The fastest way to the probabilities while only the ``free`` parameters change.

        It is None where nothing is left but to train a network.
        """
        return None if self.is_black_box(model) else self

    def dependence(self, model: Model) -> Any:
        """A `Dependence` if this model's trials are correlated, otherwise None."""
        return None

    @property
    def _lists(self) -> int:
        return len(self.trials()[0])

    def _respond(self, model: Simulator, key: Array) -> Array:
        rows, trials = self.rows(), self.trials()[0][0]
        by_trial = {
            name: jnp.stack([getattr(model.at(rows[row]), name) for row in trials])
            for name in model.varied()
        }
        responses = jnp.asarray(model.with_values(by_trial).respond(self, key))
        if responses.shape != trials.shape:
            raise ValueError(
                f"{type(model).__name__} must give a response for each of a list's {len(trials)} "
                f"trials, but gave an array of shape {responses.shape}"
            )
        return jnp.where(responses % 1 == 0, responses, 0).astype(jnp.int32)

    def _single[M: Model](self, model: M) -> M:
        model = self.bind(model)
        if model.batch_shape():
            raise ValueError(
                f"the model holds values for {model.batch_shape()[0]} subjects; "
                "map over it with jax.vmap, or use jm.simulate or jm.predict"
            )
        for name, levels in model.varied().items():
            if not set(levels.columns) <= self.rows()[0].keys():
                raise ValueError(f"{name} varies by {levels.column!r}, which the task lacks")
            for label in self.levels(model, name, levels.column):
                levels.check(label)
        return model

    def _checked(self, responses: ArrayLike) -> Array:
        shape = self.shape
        if np.shape(responses) != shape:
            raise ValueError(f"expected responses of shape {shape}, got {np.shape(responses)}")
        if self.fields and not is_traced(responses):
            with jax.core.eval_context():
                faults = self.faults(self.records(responses))
            if found := [fault for fault, is_so in faults.items() if is_so]:
                raise ValueError(found[0])
        elif not is_traced(responses):
            off = np.setdiff1d(np.asarray(responses), np.arange(1, self.responses + 1))
            if off.size:
                name = self.response_column if self.first_response == 1 else "response"
                raise ValueError(f"{name} {off[0]} is off the scale 1 to {self.responses}")
        return jnp.asarray(responses)


def log_likelihood(probabilities: Array, counts: Array) -> Array:
    """``count × log p`` for each cell. An empty cell gives 0, with gradient 0, even at p = 0."""
    return counts * jnp.log(jnp.where(counts > 0, probabilities, 1))
