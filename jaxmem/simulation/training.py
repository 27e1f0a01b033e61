"""Training a population of networks, and looking inside them."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from numpy.typing import ArrayLike

from jaxmem.core import Model, StudyList
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import LANES, Answer, Connectionist, PatternNetwork, Run, Sizes
from jaxmem.io.showing import Shown
from jaxmem.io.tables import check_rows
from jaxmem.runtime import filled, in_parallel, on_cpu, progress_bar, seeded_key, slices, verb
from jaxmem.tasks import Patterns, Recognition
from jaxmem.tasks.lessons import MAX_NETWORKS, Lesson, NetworkTask
from jaxmem.tasks.teaching import list_sizes, recognition_run
lazy from jaxmem import plot

MAX_BYTES = 16 * 10**9
_GPU_LANES, _ROOM = 4096, 2**28
_OUTCOMES = np.array(["settled", "unsettled", "diverged"], object)


@dataclass(frozen=True, repr=False)
class Training(Shown):
    """The result of `train`.

    Attributes
    ----------
    table
        A row for each test of each ``network``, with its measures. Those of one that diverged are
        NaN.
    outcome
        For each network, ``settled``; ``unsettled`` if on some test it never came to rest; or
        ``diverged`` if its weights ran away.
    """

    table: pd.DataFrame
    outcome: pd.Series
    model: Any = field(repr=False)
    task: Any = field(repr=False)
    parts: list[tuple[slice, Any]] = field(repr=False)

    def overview(self) -> list[str]:
        outcomes = ", ".join(f"{n} {own}" for own, n in self.outcome.value_counts().items())
        return [f"Training of {type(self.model).__name__}: {outcomes}"]

    def _shown(self) -> list[pd.DataFrame]:
        return [self.table]

    def plot(self, ax: Any = None) -> Any:
        """Accuracy through training, or familiarity by study position or kind of probe."""
        if self.table.empty:
            raise ValueError("your own patterns have no tests to draw; see probe()")
        is_timed = not {"epoch", "trained"}.isdisjoint(self.table)
        across = "probe" if "probe" in self.table else None
        return plot.training_curves(
            self.table, "correct" if is_timed else "familiarity", x=across, ax=ax
        )

    @property
    def weights(self) -> dict[str, np.ndarray]:
        """Each array with the networks first. A matrix runs ``[networks, from, to]``."""
        own = [{n: x for n, x in weights.items() if n != "momentum"} for _, weights in self.parts]
        return self._joined(own)

    @verb
    def probe(self, cues: ArrayLike) -> Answer:
        """Each network's answer, with no learning, as arrays ``[networks, probes, ...]``.

        A network of patterns takes ``cues[probes, elements]`` in its own code, or such an array for
        each network. A recurrent one takes ``cues[probes, steps]``: a list's words, numbered from
        1, and then the probe. Its ``hidden`` is ``[networks, probes, steps + 1, units]``, and its
        ``output`` is whether it says Yes.
        """
        given, size = np.asarray(cues), len(self.outcome)
        if given.ndim not in (2, 3) or not given.size or given.shape[:-2] not in ((), (size,)):
            raise ValueError(
                f"cues must be [probes, elements], or that for each of {size} networks"
            )
        is_patterns = isinstance(self.model, PatternNetwork)
        sizes = self.task.sizes(self.model) if is_patterns else None
        if sizes and (given.shape[-1] != sizes.cue or not np.isfinite(given).all()):
            raise ValueError(f"each cue needs {sizes.cue} finite elements")
        if not sizes and not np.isin(given, np.arange(self.task.vocabulary) + 1).all():
            raise ValueError(f"words are numbered from 1 to {self.task.vocabulary}")
        given = np.broadcast_to(given, (size, *given.shape[-2:]))

        def one(part: tuple[slice, Any]) -> Answer:
            lanes = jax.tree.leaves(part[1])[0].shape[-1]
            model = jax.tree.map(lambda x: filled(x[part[0]], lanes), self.model)
            return _answer(model, part[1], filled(given[part[0]], lanes).T, sizes)

        found = self._joined(list(in_parallel(one, self.parts)))
        sound = np.asarray(self.outcome != "diverged")
        for own in (found.output, found.familiarity, found.hidden):
            own[~sound] = np.nan
        return found._replace(settled=found.settled & sound[:, None])

    def _joined(self, parts: list) -> Any:
        def joined(*arrays: Array) -> np.ndarray:
            return np.concatenate([np.moveaxis(np.asarray(x), -1, 0) for x in arrays])[
                : len(self.outcome)
            ]

        return jax.tree.map(joined, *parts)


@verb
def train(
    model: Model, task: Any = None, *, networks: int | None = None, seed: int = 0,
    precision: type = np.float32, progress: bool = True,
) -> Training:  # fmt: skip
    """Train separately initialised networks, each on patterns of its own.

    Parameters
    ----------
    model
        One set of values, or one for each network.
    task
        `SequentialLearning`, `PrototypeLearning`, `StudyProbePause` or `Patterns`; or for a network
        of patterns, one list of `Recognition`. By default the model's example.
    networks
        How many; 100 by default, or as many as the model or the patterns hold.
    seed
        A network depends only on the seed and its number.
    precision
        ``np.float32`` or ``np.float64``.
    """
    if not isinstance(model, Connectionist):
        raise TypeError(f"train takes a network such as jm.models.Backprop(), got {model!r}")
    if precision not in (np.float32, np.float64):
        raise ValueError(f"precision must be np.float32 or np.float64, got {precision!r}")
    model.validate()
    lesson = _lesson(model, model.example_task() if task is None else task)
    model = model.with_values({"criteria": None, "emulators": ()})
    if model.varied():
        raise ValueError(
            "train takes one value of each parameter, or one for each network, not Levels"
        )
    held = [
        *model.batch_shape(),
        *(x.shape[-1] for x in jax.tree.leaves(lesson) if x.shape[-1] > 1),
    ]
    networks = whole_number(
        "networks", next(iter(held), 100) if networks is None else networks, 1, MAX_NETWORKS
    )
    if set(held) - {networks}:
        raise ValueError(
            f"the model and the patterns must hold 1 or {networks} networks, not {held}"
        )
    tests = pd.DataFrame(lesson.tests())
    check_rows(networks * len(tests), "Use fewer networks or tests")
    people, lesson = jax.tree.map(
        lambda x: x.astype(precision, copy=False), (model.broadcast(networks), lesson)
    )
    key = seeded_key(seed)

    def inputs(part: slice, lanes: int) -> tuple:
        own = jax.tree.map(lambda x: filled(x.T[part], lanes).T if x.shape[-1] > 1 else x, lesson)
        return (
            own,
            jax.tree.map(lambda x: filled(x[part], lanes), people),
            key,
            part.start,
            lanes,
            precision,
        )

    shapes = _trained.eval_shape(*inputs(slice(0, 1), 1))[0].weights
    each = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(shapes))
    if each * networks > MAX_BYTES:
        raise ValueError(
            f"the weights would take {each * networks / 1e9:.0f} GB; "
            f"the limit is {MAX_BYTES // 10**9} GB"
        )
    lanes = int(
        min(
            LANES if on_cpu() else _GPU_LANES,
            max(_ROOM // each, 1),
            8 * -(-networks // 8) if networks > 1 else 1,
        )
    )
    with progress_bar("Training", networks, progress) as advance:

        def one(part: slice) -> tuple:
            found = jax.block_until_ready(_trained(*inputs(part, lanes)))
            advance(part.stop - part.start)
            return found

        parts = slices(networks, lanes)
        runs = list(in_parallel(one, parts))
    measures, code = jax.tree.map(
        lambda *x: np.concatenate(x, -1)[..., :networks].T,
        *((run.measures, code) for run, code in runs),
    )
    outcome = pd.Series(
        _OUTCOMES[code], pd.RangeIndex(1, networks + 1, name="network"), name="outcome"
    )
    rows = np.tile(np.arange(len(tests)), networks)
    columns = {"network": np.repeat(outcome.index, len(tests))} | {
        n: x.array.take(rows) for n, x in tests.items()
    }
    if clash := set(tests) & {"network", "outcome", *measures}:
        raise ValueError(f"{min(clash)!r} is also the name of a result; rename the task's column")
    for name, values in measures.items():
        columns[name] = (
            values if values.dtype == bool else np.where((code == 2)[:, None], np.nan, values)
        ).ravel()
    columns["outcome"] = pd.Categorical.from_codes(np.repeat(code, len(tests)), _OUTCOMES)
    weights = [(part, run.weights) for part, (run, _) in zip(parts, runs, strict=True)]
    return Training(pd.DataFrame(columns, copy=False), outcome, people, lesson, weights)


class _List(Lesson):
    """One list of recognition."""

    task: Any = eqx.field(static=True)

    @property
    def study(self) -> StudyList:
        return self.task.study  # type: ignore[no-any-return]

    def sizes(self, model: Any) -> Sizes:
        return list_sizes(model, self.study)

    def tests(self) -> dict[str, np.ndarray]:
        return dict(self.task.one_list())

    def run(self, model: Any, secret: Array) -> Run:
        return recognition_run(self.study, model, secret)


def _lesson(model: Connectionist, task: Any) -> Any:
    if isinstance(task, NetworkTask) and task.accepts(model):
        return task
    if isinstance(model, PatternNetwork) and isinstance(task, Patterns):
        model.check_patterns(task.cues, task.targets)
        return task
    if isinstance(model, PatternNetwork) and isinstance(task, Recognition) and task.accepts(model):
        if task.lists > 1:
            raise ValueError("a network studies one list; for more, raise networks=, not lists=")
        return _List(task)
    raise TypeError(f"train cannot give {type(model).__name__} the task {type(task).__name__}")


@partial(jax.jit, static_argnums=(4, 5))
def _trained(
    lesson: Lesson, model: Model, key: Array, first: int, lanes: int, precision: Any
) -> tuple[Run, Array]:
    run = lesson.train(model, key, lanes, first, precision)
    return run, jnp.where(run.diverged, 2, ~run.settled).astype(jnp.int8)


@jax.jit(static_argnames="sizes")
def _answer(model: Any, weights: Any, cues: Array, sizes: Sizes | None) -> Answer:
    """With the probes first, and the lanes last."""
    if sizes is None:
        words = cues.swapaxes(0, 1).astype(jnp.int32) - 1
        lead, hidden = jax.lax.map(lambda own: model.episode(weights, own, None)[1:], words)
        found = Answer((lead > 0).astype(lead.dtype), lead, hidden, len(cues) + 1)
    else:
        dtype = next(x.dtype for x in jax.tree.leaves(weights) if x.dtype.kind == "f")
        found = model.answer(weights, cues.astype(dtype), sizes)
        found = found._replace(
            output=found.output.swapaxes(0, 1), hidden=found.hidden.swapaxes(0, 1)
        )
    steps, settled = (jnp.broadcast_to(x, found.familiarity.shape) for x in found[3:])
    return found._replace(steps=steps.astype(jnp.int32), settled=settled)
