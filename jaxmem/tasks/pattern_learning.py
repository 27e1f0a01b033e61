"""Lessons for networks that learn patterns: two lists in turn, prototypes, and the user's own."""

from typing import Any, ClassVar, Literal, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core.checks import is_traced, one_of, whole_number
from jaxmem.core.connectionist import PatternNetwork, Run, Sizes
from jaxmem.ops.lanes import shuffles, uniforms
from jaxmem.tasks.lessons import Lesson, NetworkTask
from jaxmem.tasks.stimuli import fresh
from jaxmem.tasks.teaching import (
    MAX_LESSONS,
    NOISE,
    ORDER,
    by_unit,
    has_settled,
    in_code,
    random_order,
    random_patterns,
    scored,
    taught,
    two_lists,
)

MAX_ITEMS, MAX_ELEMENTS = 2000, 10**9


class SequentialLearning(NetworkTask):
    """Learn a list of pairs, and then only a second one (McCloskey and Cohen, 1989).

    A cue is a word beside its list's context. Both lists are tested along the way, with no
    learning, and the response is the best match among all of theirs. Tables have the columns
    ``epoch``, ``tested`` (1 or 2) and ``correct``.

    Parameters
    ----------
    pairs, lists
        The pairs in a list, and the networks that make up a subject.
    epochs
        Passes through the first list, and through the second.
    paradigm
        ``A-C``, where the second list has the same words as cues, or ``C-D``.
    interleaved
        Whether the same number of trials are instead drawn from both lists throughout.
    every
        The epochs between tests.
    """

    kind: ClassVar = PatternNetwork

    epochs: tuple[int, int] = eqx.field(static=True)
    paradigm: str = eqx.field(static=True)
    interleaved: bool = eqx.field(static=True)
    every: int = eqx.field(static=True)

    def __init__(
        self, pairs: int = 8, lists: int = 1, *, epochs: tuple[int, int] = (100, 100),
        paradigm: Literal["A-C", "C-D"] = "A-C", interleaved: bool = False, every: int = 20,
    ) -> None:  # fmt: skip
        one_of("paradigm", paradigm, ("A-C", "C-D"))
        if np.shape(epochs) != (2,):
            raise ValueError("epochs needs a number for each list, such as (100, 100)")
        first, second = (whole_number("epochs", own, 0, MAX_LESSONS) for own in epochs)
        self.size, self.lists = whole_number("pairs", pairs, 1, MAX_ITEMS), lists
        self.epochs, self.every = (first, second), whole_number("every", every, 1, MAX_LESSONS)
        whole_number("the number of learning trials", (first + second) * pairs, 1, MAX_LESSONS)
        if first % every or second % every:
            raise ValueError(f"each list's epochs must be a multiple of every={every}")
        self.paradigm, self.interleaved, self.is_mean = paradigm, bool(interleaved), False
        done = range(every, first + second + 1, every)
        self.kinds = tuple((("epoch", n), ("tested", own)) for n in done for own in (1, 2))

    @property
    def lessons(self) -> int:
        return (sum(self.epochs) + len(self.kinds)) * self.size

    def sizes(self, model: Any) -> Sizes:
        return Sizes(
            2 * model.features,
            model.features,
            2 * self.size,
            sum(self.epochs) * self.size * model.repeats(1),
        )

    def run(self, model: Any, secret: Array) -> Run:
        (pairs, sizes), shared = (self.size, self.sizes(model)), self.paradigm == "A-C"
        cues, responses = two_lists(model, secret, pairs, shared)
        shown, repeats = sum(self.epochs) * pairs, model.repeats(1)
        if self.interleaved:
            order = shuffles(secret, ORDER, -(-sum(self.epochs) // 2), 2 * pairs)[:shown]
        else:
            later = np.arange(shown, dtype=np.int32) >= pairs * self.epochs[0]
            order = (
                shuffles(secret, ORDER, sum(self.epochs), pairs)
                + (pairs * later).astype(np.int32)[:, None]
            )
        targets, steps = in_code(model, responses), pairs * self.every

        def stage(weights: dict, given: tuple) -> tuple[dict, tuple]:
            weights = taught(model, weights, cues, targets, given[0], given[1], repeats)
            answer = model.answer(weights, by_unit(cues), sizes)
            return weights, (
                scored(model, answer, responses, np.arange(2 * pairs)),
                has_settled(answer),
            )

        stages = (
            order.reshape(-1, steps, order.shape[1]),
            jnp.arange(0, sizes.trials, steps * repeats, dtype=jnp.int32),
        )
        weights, (found, settled) = jax.lax.scan(
            stage, model.start(secret, sizes, cues.dtype), stages
        )
        return Run(
            weights, {name: x.reshape(-1, x.shape[-1]) for name, x in found.items()}, settled.all(0)
        )


class PrototypeLearning(NetworkTask):
    """Study distortions of prototypes that are never shown (Posner and Keele, 1968).

    Each item is associated with itself. Tables have the columns ``probe`` and ``correct``, which is
    whether the output is most like the probe's own prototype. A probe is a ``prototype``, an
    ``old`` or a ``new`` distortion, or a ``fragment`` of a prototype.

    Parameters
    ----------
    prototypes, lists
        How many, and the networks that make up a subject.
    exemplars, epochs
        The distortions of each prototype, and the passes through them all.
    distortion, missing
        The chance that a feature is flipped in a distortion, and the share that a fragment lacks.
    tests
        Probes of each kind for each prototype. Fragments lack different features.
    rivals
        Unrelated patterns that the output may also be taken for.
    """

    kind: ClassVar = PatternNetwork

    prototypes: int = eqx.field(static=True)
    exemplars: int = eqx.field(static=True)
    epochs: int = eqx.field(static=True)
    distortion: float = eqx.field(static=True)
    missing: float = eqx.field(static=True)
    rivals: int = eqx.field(static=True)

    def __init__(
        self, prototypes: int = 3, lists: int = 1, *, exemplars: int = 16, epochs: int = 1,
        distortion: float = 0.2, missing: float = 0.5, tests: int = 4, rivals: int = 8,
    ) -> None:  # fmt: skip
        self.prototypes = whole_number("prototypes", prototypes, 1, MAX_ITEMS)
        self.exemplars = whole_number("exemplars", exemplars, 1, 10 * MAX_ITEMS // prototypes)
        self.epochs = whole_number("epochs", epochs, 1, MAX_LESSONS // (prototypes * exemplars))
        self.size = prototypes * whole_number("tests", tests, 1, exemplars)
        self.rivals = whole_number("rivals", rivals, prototypes == 1, MAX_ITEMS)
        if not (0 <= distortion <= 0.5 and 0 <= missing < 1):
            raise ValueError("distortion must be from 0 to 0.5, and missing from 0 to under 1")
        self.distortion, self.missing = float(distortion), float(missing)
        self.lists, self.is_mean = lists, False
        self.kinds = tuple((("probe", own),) for own in ("prototype", "old", "new", "fragment"))

    @property
    def lessons(self) -> int:
        return self.prototypes * self.exemplars * self.epochs + 4 * self.size

    def sizes(self, model: Any) -> Sizes:
        items = self.prototypes * self.exemplars
        return Sizes(model.features, 0, items, items * self.epochs * model.repeats(1))

    def run(self, model: Any, secret: Array) -> Run:
        sizes, dtype = self.sizes(model), model.precision
        known = random_patterns(secret, self.prototypes + self.rivals, sizes.cue, dtype)
        owners = np.arange(sizes.items + self.size) % self.prototypes
        draws = uniforms(secret, NOISE, len(owners) * sizes.cue).reshape(len(owners), sizes.cue, -1)
        shown = jnp.where(draws < self.distortion, -known[owners], known[owners])
        whole = known[owners[: self.size]]
        is_lost = shuffles(secret, NOISE + 1, self.size, sizes.cue).reshape(whole.shape) < int(
            self.missing * sizes.cue
        )
        probes = jnp.concatenate(
            [whole, shown[: self.size], shown[sizes.items :], jnp.where(is_lost, 0, whole)]
        )
        order = random_order(secret, np.arange(sizes.items), self.epochs)
        weights = taught(
            model,
            model.start(secret, sizes, dtype),
            in_code(model, shown),
            None,
            order,
            0,
            model.repeats(1),
        )
        answer = model.answer(weights, model.coded(by_unit(probes)), sizes)
        return Run(
            weights,
            scored(model, answer, known, np.tile(owners[: self.size], 4)),
            has_settled(answer),
        )


class Patterns(Lesson):
    """Your own patterns for `jaxmem.train`, in the model's own code.

    Parameters
    ----------
    cues, targets
        ``[items, elements]``, or ``[networks, items, elements]``. With no targets, each item is
        associated with itself.
    epochs, shuffled
        Passes through the items, and whether each is in a random order.
    """

    cues: Any
    targets: Any
    epochs: int = eqx.field(static=True)
    shuffled: bool = eqx.field(static=True)

    def __init__(
        self, cues: Any, targets: Any = None, epochs: int = 1, *, shuffled: bool = False
    ) -> None:
        self.cues = _patterns("cues", cues)
        self.targets = None if targets is None else _patterns("targets", targets)
        if self.targets is not None and len(self.targets) != len(self.cues):
            raise ValueError(f"there are {len(self.cues)} cues, but {len(self.targets)} targets")
        self.epochs = whole_number("epochs", epochs, 1, max(MAX_LESSONS // len(self.cues), 1))
        self.shuffled = bool(shuffled)

    def sizes(self, model: Any) -> Sizes:
        (items, cue, _), target = (
            self.cues.shape,
            0 if self.targets is None else self.targets.shape[1],
        )
        return Sizes(cue, target, items, items * self.epochs * model.repeats(1))

    def tests(self) -> dict[str, np.ndarray]:
        return {}

    def each(self, networks: int) -> Any:
        """Those that every network has are not repeated."""
        for own in jax.tree.leaves(self):
            if own.shape[-1] not in (1, networks):
                raise ValueError(f"the patterns are for {own.shape[-1]} networks, not {networks}")
        return [own if own.shape[-1] > 1 else None for own in jax.tree.leaves(self)]

    def given_each(self, arrays: Any) -> Self:
        leaves, structure = jax.tree.flatten(self)
        return jax.tree.unflatten(
            structure,
            [old if new is None else new for new, old in zip(arrays, leaves, strict=True)],
        )

    def run(self, model: Any, secret: Array) -> Run:
        sizes, dtype = self.sizes(model), model.precision
        order = jnp.tile(
            jnp.arange(sizes.items, dtype=jnp.int32)[:, None], (self.epochs, secret.shape[1])
        )
        order = (
            random_order(secret, np.arange(sizes.items), self.epochs) if self.shuffled else order
        )
        cues, targets = jax.tree.map(
            lambda x: jnp.asarray(fresh(x), dtype), (self.cues, self.targets)
        )
        weights = taught(
            model, model.start(secret, sizes, dtype), cues, targets, order, 0, model.repeats(1)
        )
        return Run(weights, {}, model.had_room(weights))


def _patterns(name: str, given: Any) -> Any:
    """``[items, elements, networks or 1]``."""
    array = given if is_traced(given) else np.asarray(given)
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numbers [items, elements] or [networks, items, elements]")
    whole_number(f"the number of elements in {name}", array.size, 1, MAX_ELEMENTS)
    if not is_traced(array) and not np.isfinite(array).all():
        raise ValueError(f"{name} has a value that is not finite")
    array = array if array.dtype.kind == "f" else array.astype(np.float32)
    return array[..., None] if array.ndim == 2 else array.transpose(1, 2, 0)
