"""Showing patterns to networks and scoring their outputs, with the lanes last."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import Answer, Run, Sizes
from jaxmem.core.recalling import CuedList
from jaxmem.ops.bits import threefry
from jaxmem.ops.draws import kept, single
from jaxmem.ops.lanes import in_lanes, secret_of, shuffles
from jaxmem.ops.linalg import inner

MAX_LESSONS = 2_000_000
# Each use of a lane's secret has a stream of its own. The models' start at `WEIGHTS`.
PATTERNS, ORDER, CHOICES, NOISE, WEIGHTS = 0, 1, 2, 3, 16
_TIE = 1e-5


def alone(kernel: Callable[..., Array], model: Any, key: Array, *common: Any) -> Array:
    """``kernel(model, secret, *common)`` for one network, which ``vmap`` puts beside others."""
    inputs = jax.tree.map(single, model.with_values({"criteria": None})), secret_of(key)
    return in_lanes(lambda own, *rest: kernel(*own, *rest), inputs, *common, most=model.lanes)


def random_patterns(secret: Array, count: int, features: int, dtype: Any) -> Array:
    """``[count, features, lanes]`` of ±1."""
    counter = jnp.arange(count * -(-features // 32), dtype=jnp.uint32)[:, None]
    words = kept(threefry(secret[:, None], counter, jnp.uint32(PATTERNS))[0])
    bits = words[:, None] >> np.arange(min(features, 32), dtype=np.uint32)[None, :, None] & 1
    return kept(2 * bits.reshape(count, -1, secret.shape[1])[:, :features].astype(dtype) - 1)


def by_unit(patterns: Array) -> Array:
    """Between ``[patterns, elements, lanes]`` and ``[elements, patterns, lanes]``."""
    return patterns.swapaxes(0, 1)


def in_code(model: Any, patterns: Array) -> Array:
    return by_unit(model.coded(by_unit(patterns)))


def random_order(secret: Array, items: Any, passes: int = 1) -> Array:
    """``[passes × len(items), lanes]``, with each pass through the ``items`` in a fresh order."""
    whole_number("the number of learning trials", passes * len(items), 1, MAX_LESSONS)
    return jnp.asarray(items, jnp.int32)[shuffles(secret, ORDER, passes, len(items))]


def taught(
    model: Any, weights: dict, cues: Array, targets: Array | None, order: Array, first: Any = 0,
    repeats: Any = 1,
) -> dict:  # fmt: skip
    """After the trials ``order[trials, lanes]``, which index patterns in the model's code.

    ``repeats`` has the learning trials in a presentation, for all items or for each.
    """
    most, is_even = int(np.max(repeats)), not np.ptp(repeats)

    def trial(weights: dict, given: tuple) -> tuple[dict, None]:
        index, number = given
        cue, target = (
            x if x is None else kept(jnp.take_along_axis(x, index[None, None], 0, mode="clip")[0])
            for x in (cues, targets)
        )
        new = model.learn(weights, cue, target, first + number)
        if is_even:
            return new, None
        counts = number % most < jnp.asarray(repeats)[index]
        return jax.tree.map(
            lambda x, old: jnp.where(jnp.broadcast_to(counts, x.shape), x, old), new, weights
        ), None

    whole_number("the number of learning trials", len(order) * most, 1, MAX_LESSONS)
    order = jnp.repeat(order, most, 0)
    return jax.lax.scan(trial, weights, (order, jnp.arange(len(order), dtype=jnp.int32)))[0]


def cosines(outputs: Array, candidates: Array) -> Array:
    """``[candidates, probes, lanes]``, from arrays that have their elements first."""
    sizes = [jax.lax.rsqrt(inner(own, own) + 1e-30) for own in (candidates, outputs)]
    return inner(candidates[:, :, None], outputs[:, None]) * sizes[0][:, None] * sizes[1][None]


def scored(model: Any, answer: Answer, candidates: Array, right: np.ndarray) -> dict[str, Array]:
    """The measures of each probe, whose ``right`` answer indexes ``candidates[count, ...]``."""
    output = model.signed(answer.output)
    matches, probes = cosines(output, by_unit(candidates)), np.arange(len(right))
    if model.response_scaling is None:
        shares = (matches >= matches.max(0)[None] - _TIE).astype(matches.dtype)
    else:
        shares = jnp.exp(model.response_scaling[None, None] * (matches - matches.max(0)[None]))
    match = matches[right, probes]
    return {
        "correct": shares[right, probes] / shares.sum(0),
        "exact": (output * by_unit(candidates[right]) > 0).all(0).astype(match.dtype),
        "match": match,
        "familiarity": answer.familiarity,
        "steps": answer.steps + 0 * match,
    }


def has_settled(answer: Answer) -> Array:
    return jnp.broadcast_to(answer.settled, answer.familiarity.shape).all(0)


def _presented(model: Any, classes: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each presentation's item, and each item's learning trials in one presentation."""
    counts = [own.count for own in classes]
    times = np.repeat([own.repetitions for own in classes], counts)
    repeats = np.repeat([model.repeats(own.seconds) for own in classes], counts)
    whole_number("the number of learning trials", int(times.sum() * repeats.max()), 1, MAX_LESSONS)
    return np.repeat(np.arange(len(times)), times), repeats


def tested_words(study: StudyList) -> np.ndarray:
    """Each probe's word, where the studied ones are numbered first."""
    firsts = np.cumsum([0, *(own.count for own in study.classes)])
    lures = iter(range(firsts[-1], len(study.words)))
    kinds = (
        range(firsts[own], firsts[own] + size) if old else [next(lures) for _ in range(size)]
        for own, old, size in study.probes
    )
    return np.concatenate([np.array(own) for own in kinds])


def list_sizes(model: Any, study: StudyList, target: int = 0) -> Sizes:
    items, repeats = _presented(model, study.studied)
    return Sizes(model.features, target, len(repeats), int(len(items) * repeats.max()))


def recognition_run(study: StudyList, model: Any, secret: Array) -> Run:
    """Study a list in a random order, each item with itself, and answer each probe."""
    sizes, dtype = list_sizes(model, study), model.precision
    items, repeats = _presented(model, study.studied)
    words = in_code(model, random_patterns(secret, len(study.words), model.features, dtype))
    order, tested = random_order(secret, items), tested_words(study)
    weights = taught(model, model.start(secret, sizes, dtype), words, None, order, repeats=repeats)
    answer = model.answer(weights, by_unit(words[tested]), sizes)
    places = jnp.arange(1, len(order) + 1, dtype=dtype)[:, None, None]
    last = jnp.where(order[:, None] == tested[None, :, None], places, 0).max(0)
    measures = {"familiarity": answer.familiarity, "steps": answer.steps + 0 * last}
    return Run(
        weights, measures | {"position": jnp.where(last > 0, last, jnp.nan)}, has_settled(answer)
    )


def unless_diverged(run: Run, values: Array) -> Array:
    return jnp.where(jnp.broadcast_to(run.diverged, values.shape), jnp.nan, values)


def cued_matches(study: CuedList, model: Any, secret: Array) -> Array:
    """``[probes, words, lanes]``. Pairs from before the experiment are learned first."""
    sizes, pairs = list_sizes(model, study, model.features), np.array(study.pairs)
    (items, repeats), size = (
        _presented(model, study.studied),
        sum(x.count for x in study.classes[: study.episodes]),
    )
    raw = random_patterns(secret, len(study.origins), model.features, np.float32)
    words, order = in_code(model, raw), random_order(secret, items[items < size])
    earlier = jnp.broadcast_to(
        jnp.asarray(items[items >= size], jnp.int32)[:, None],
        ((items >= size).sum(), order.shape[1]),
    )
    weights = taught(
        model, model.start(secret, sizes, np.float32), words[pairs[:, 0]], words[pairs[:, 1]],
        jnp.concatenate([earlier, order]), repeats=repeats,
    )  # fmt: skip
    answer = model.answer(weights, by_unit(words[np.array(study.tests)[:, 0]]), sizes)
    return unless_diverged(
        Run(weights, {}), cosines(model.signed(answer.output), by_unit(raw)).swapaxes(0, 1)
    )


def two_lists(model: Any, secret: Array, pairs: int, shares_cues: bool) -> tuple[Array, Array]:
    """The cues, each beside its list's context, in the model's code; and the responses as ±1."""
    dtype = model.precision
    patterns = random_patterns(secret, 4 * pairs + 2, model.features, dtype)
    first = patterns[np.arange(2 * pairs) % (pairs if shares_cues else 2 * pairs)]
    cues = jnp.concatenate([first, jnp.repeat(patterns[-2:], pairs, 0)], 1)
    return in_code(model, cues), patterns[2 * pairs : 4 * pairs]


def interference_chances(
    pairs: int,
    passes: tuple[int, int],
    shares_cues: bool,
    seconds: float,
    model: Any,
    secret: Array,
) -> Array:
    """``[2, pairs, lanes]``: the chance of recalling each list's response, in its own context."""
    cues, responses = two_lists(model, secret, pairs, shares_cues)
    order, repeats = random_order(secret, np.arange(pairs), sum(passes)), model.repeats(seconds)
    order += pairs * (np.arange(len(order), dtype=np.int32) >= pairs * passes[0])[:, None]
    sizes = Sizes(2 * model.features, model.features, 2 * pairs, len(order) * repeats)
    start = model.start(secret, sizes, np.float32)
    weights = taught(model, start, cues, in_code(model, responses), order, repeats=repeats)
    # A response that was never studied is neither given nor a rival.
    known = np.flatnonzero(np.repeat(passes, pairs))
    answer = model.answer(weights, by_unit(cues[known]), sizes)
    found = scored(model, answer, responses[known], np.arange(len(known)))["correct"]
    chances = jnp.zeros((2 * pairs, found.shape[1]), found.dtype).at[known].set(found)
    chances = chances.reshape(2, pairs, -1)
    return unless_diverged(Run(weights, {}), chances)


def familiarities(study: StudyList, model: Any, secret: Array) -> Array:
    run = recognition_run(study, model, secret)
    return unless_diverged(run, run.measures["familiarity"])
