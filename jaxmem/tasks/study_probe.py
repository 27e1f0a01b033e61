"""Dennis's task, in which a network learns how to recognise."""

from collections.abc import Hashable, Mapping
from functools import reduce
from operator import add
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList
from jaxmem.core.checks import listed, whole_number
from jaxmem.core.connectionist import Run, SequenceNetwork
from jaxmem.ops.bits import threefry
from jaxmem.ops.lanes import looked_up, sampled, shuffles, uniforms
from jaxmem.tasks.lessons import NetworkTask
from jaxmem.tasks.teaching import MAX_LESSONS, ORDER, tested_words, unless_diverged

MAX_VOCABULARY, MAX_LENGTH, MAX_EXAMPLES = 200, 32, 100_000
# Drawing a list compiles to a step for each word at each position.
MAX_DRAWS = 600
# The streams of the training lists, and of the tests.
_LISTS, _TESTS = 2**8, 2**30


class StudyProbePause(NetworkTask):
    """Words come one at a time, then a probe, and then a pause at which the answer is due.

    A network is trained on many such lists, half with an old probe. It is tested along the way,
    with no learning, on lists in which every word is as likely. Tables have the columns ``trained``
    (lists so far), ``status`` and ``old`` (the answer, 0 or 1), and ``frequency`` if there are
    classes.

    Parameters
    ----------
    vocabulary, list_length, lists
        The words, those in a list, and the networks that make up a subject.
    training, checks, tests
        The lists of training, the evenly spaced times of testing, and the probes of each kind then.
    examples
        Train on only this many lists, again and again, in place of fresh ones. `jaxmem.train` says
        of each test whether its set of words is ``novel``.
    frequencies
        ``{label: weight}``, for equal classes of words: how often each is studied, or is a lure.
    recurrences
        The same, for how often a studied word is the probe.
    """

    kind: ClassVar = SequenceNetwork
    response_column: ClassVar[str] = "old"

    vocabulary: int = eqx.field(static=True)
    list_length: int = eqx.field(static=True)
    training: int = eqx.field(static=True)
    checks: int = eqx.field(static=True)
    examples: int | None = eqx.field(static=True)
    frequencies: tuple[float, ...] = eqx.field(static=True)
    recurrences: tuple[float, ...] = eqx.field(static=True)

    def __init__(
        self, vocabulary: int = 8, list_length: int = 3, lists: int = 1, *, training: int = 1000,
        checks: int = 5, tests: int = 16, examples: int | None = None,
        frequencies: Mapping[Hashable, float] | None = None,
        recurrences: Mapping[Hashable, float] | None = None,
    ) -> None:  # fmt: skip
        self.vocabulary = whole_number("vocabulary", vocabulary, 2, MAX_VOCABULARY)
        self.list_length = whole_number(
            "list_length", list_length, 1, min(vocabulary - 1, MAX_LENGTH)
        )
        whole_number("vocabulary × list_length", vocabulary * list_length, 1, MAX_DRAWS)
        self.training = whole_number("training", training, 1, MAX_LESSONS)
        self.checks = whole_number("checks", checks, 1, min(training, 1000))
        if training % checks:
            raise ValueError(f"training must be a multiple of checks={checks}")
        self.examples = (
            examples if examples is None else whole_number("examples", examples, 1, MAX_EXAMPLES)
        )
        labels = list(frequencies or recurrences or [None])
        if any(isinstance(label, tuple) for label in labels):
            raise ValueError(
                f"each class needs one word or number as its label, got {listed(labels)}"
            )
        if vocabulary % len(labels):
            raise ValueError(
                f"{vocabulary} words cannot be shared evenly between {len(labels)} classes"
            )
        self.frequencies = _weights("frequencies", frequencies, labels)
        self.recurrences = _weights("recurrences", recurrences, labels)
        self.size, self.lists, self.is_mean = whole_number("tests", tests, 1, 10_000), lists, False
        self.kinds = tuple(
            (
                ("trained", (check + 1) * training // checks),
                *[("frequency", label)] * (label is not None),
                ("status", status),
            )
            for check in range(checks)
            for label in labels
            for status in ("old", "new")
        )

    @property
    def lessons(self) -> int:
        return (self.training + len(self.kinds) * self.size) * (self.list_length + 2)

    def _by_word(self, weights: tuple[float, ...]) -> np.ndarray:
        return np.repeat(
            np.array(weights, np.float32) / max(weights), self.vocabulary // len(weights)
        )

    def _drawn(self, weights: Array, draws: Array) -> tuple[list[Array], Array]:
        """A word for each draw, none twice; and the weights of those that are left."""
        words, index = [], np.arange(self.vocabulary, dtype=np.int32)[:, None]
        for draw in draws:
            words.append(sampled(weights, draw[None])[0])
            weights = jnp.where(index == words[-1][None], 0, weights)
        return words, weights

    def training_list(self, secret: Array, number: Array) -> tuple[Array, Array]:
        """The words ``[list_length + 1, lanes]`` of this example, and whether the last is old."""
        draws = uniforms(secret, _LISTS + number, self.list_length + 2)
        every = jnp.broadcast_to(
            self._by_word(self.frequencies)[:, None], (self.vocabulary, secret.shape[1])
        )
        studied, left = self._drawn(every, draws[2:])
        is_old, recurs = draws[0] < 0.5, self._by_word(self.recurrences)[:, None]
        probe = sampled(jnp.where(is_old[None], jnp.where(left == 0, recurs, 0), left), draws[1:2])
        return jnp.concatenate([jnp.stack(studied), probe]), is_old

    def _test_list(self, secret: Array, number: Array) -> Array:
        draws, size = (
            uniforms(secret, _TESTS + number, self.list_length + 2),
            self.vocabulary // len(self.frequencies),
        )
        kind = number // self.size % (2 * len(self.frequencies))
        probe = kind // 2 * size + (draws[0] * size).astype(jnp.int32)
        others = (np.arange(self.vocabulary, dtype=np.int32)[:, None] != probe[None]).astype(
            jnp.float32
        )
        place = jnp.where(kind % 2 == 0, (draws[1] * self.list_length).astype(jnp.int32), -1)
        studied = self._drawn(others, draws[2:])[0]
        return jnp.stack([*(jnp.where(place == n, probe, x) for n, x in enumerate(studied)), probe])

    def trained(self, model: Any, weights: dict, secret: Array, first: Any, count: int) -> dict:
        """After these further lists."""

        def one(number: Array, weights: dict) -> dict:
            example = first + number if self.examples is None else (first + number) % self.examples
            return model.episode(weights, *self.training_list(secret, example))[0]

        return jax.lax.fori_loop(0, count, one, weights)

    def run(self, model: Any, secret: Array) -> Run:
        tests, lists = self.size * len(self.kinds) // self.checks, self.training // self.checks
        if self.examples is not None:
            pool = jnp.arange(min(self.examples, self.training))
            seen = jax.lax.map(lambda n: _mark(self.training_list(secret, n)[0]), pool)

        def test(weights: dict, number: Array) -> dict[str, Array]:
            words = self._test_list(secret, number)
            lead = model.episode(weights, words, None)[1]
            if model.response_scaling is None:
                found = {"old": (lead > 0).astype(lead.dtype)}
            else:
                found = {"old": jax.nn.sigmoid(model.response_scaling * lead)}
            found["correct"] = jnp.where(
                number // self.size % 2 == 0, found["old"], 1 - found["old"]
            )
            novel = {} if self.examples is None else {"novel": (seen != _mark(words)[None]).all(0)}
            return found | {"familiarity": lead} | novel

        def stage(weights: dict, check: Array) -> tuple[dict, dict]:
            weights = self.trained(model, weights, secret, check * lists, lists)
            numbers = check * tests + jnp.arange(tests, dtype=jnp.int32)
            return weights, jax.lax.map(lambda number: test(weights, number), numbers)

        start = model.start(secret, self.vocabulary, model.precision)
        weights, found = jax.lax.scan(stage, start, jnp.arange(self.checks, dtype=jnp.int32))
        return Run(weights, {name: x.reshape(-1, x.shape[-1]) for name, x in found.items()})


def _weights(name: str, given: Mapping[Hashable, float] | None, labels: list) -> tuple[float, ...]:
    if given is not None and set(given) != set(labels):
        raise ValueError(f"{name} needs a weight for each of {listed(labels)}")
    weights = tuple(float(given[label]) if given else 1.0 for label in labels)
    if not 0 < 1e-3 * max(weights) <= min(weights) <= max(weights) < np.inf:
        raise ValueError(f"{name} must be above 0, and within a factor of 1,000 of each other")
    return weights


def _mark(words: Array) -> Array:
    """A number that tells one set of studied words from another."""
    marks = threefry(jnp.zeros(2, jnp.uint32), words[:-1].astype(jnp.uint32), jnp.uint32(0))[0]
    return reduce(add, marks)


def trained_familiarities(study: StudyList, training: int, model: Any, secret: Array) -> Array:
    """A network that has learned to recognise in lists like this one, and is then given it.

    Its vocabulary is the list's words and lures. Each probe follows the list afresh.
    """
    items = [own for own in study.studied for _ in range(own.count)]
    shown = np.repeat(np.arange(len(items), dtype=np.int32), [own.repetitions for own in items])
    size = max(len(study.words), len(shown) + 1)
    task = StudyProbePause(size, len(shown), training=training, checks=1)
    weights = task.trained(model, model.start(secret, size, np.float32), secret, 0, training)
    order = looked_up(shown, shuffles(secret, ORDER, 1, len(shown)))

    def lead(probe: Array) -> Array:
        return model.episode(
            weights, jnp.pad(order, ((0, 1), (0, 0)), constant_values=probe), None
        )[1]

    return unless_diverged(
        Run(weights, {}), jax.lax.map(lead, jnp.asarray(tested_words(study), jnp.int32))
    )
