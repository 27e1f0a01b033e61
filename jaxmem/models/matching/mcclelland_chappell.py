"""McClelland and Chappell's subjective-likelihood model."""

from itertools import product
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import roots_hermitenorm

from jaxmem.core import Interval, Items, Prior, StudyList, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.study import Stream
from jaxmem.models.matching.base import Landmarks
from jaxmem.models.matching.episodes import sequence
from jaxmem.models.matching.features import FeatureModel
from jaxmem.models.matching.lists import check_size, encoded, per_class, places, take
from jaxmem.models.matching.vectors import MAX_ELEMENTS
from jaxmem.ops.draws import kept, normal, secrets, single, uniform
from jaxmem.ops.sums import binomial_table, blurred, inverted

MAX_REPETITIONS = 8
_CERTAIN = 1e-6
_SIZE = 256


def _rate(default: float, low: float, high: float, symbol: str, meaning: str) -> Any:
    support = Interval(0.01, 0.99)
    return param(
        default, support, plausible=(low, high), symbol=symbol, meaning=meaning, free=False,
        tabulated=support.limits,
    )  # fmt: skip


class McClellandChappell(FeatureModel):
    """McClelland and Chappell (1998): a detector for each item, and the best of them decides.

    An item makes each of D features typical with probability f. Each presentation or test draws
    a fresh pattern S, in which typical features are on with probability p₁ and the rest with p₀,
    for a base rate ρ. A detector starts at ``logit ψ ~ N(logit ρ, σ²)`` and learns
    ``ψ ← ψ + ε(S − ψ)``. Its log likelihood ratio is
    ``Σ S ln(ψ/ρ) + (1 − S) ln((1 − ψ)/(1 − ρ))``. ``criteria`` divide the largest of these, plus
    ``logit(0.5 / n)`` for n detectors, into ratings.

    This is a reconstruction, without the paper's learning noise; its defaults are ours. A
    presentation learns at the rate ``1 − (1 − ε)^seconds``.

    Parameters
    ----------
    features
        D.
    """

    sensitivity: ClassVar[str] = "learning_rate"
    independent_from: ClassVar[tuple[float, int]] = (16, 50)
    strengthens: ClassVar[bool] = True

    learning_rate: Value = param(
        0.3, Interval(0, 0.9), prior=Prior(sd=0.6), plausible=(0.15, 0.5), symbol="ε",
        meaning="share of its error that a detector learns", per_item=True, tabulated=(0.0, 0.7),
    )  # fmt: skip
    typical: Value = _rate(0.25, 0.2, 0.3, "f", "share of features that are typical of an item")
    typical_rate: Value = _rate(0.8, 0.75, 0.9, "p₁", "probability that a typical feature is on")
    other_rate: Value = _rate(0.1, 0.05, 0.15, "p₀", "probability that any other feature is on")
    initial_sd: Value = param(
        1.0, Interval(0.2, 2), plausible=(0.7, 1.3), symbol="σ₀", free=False, tabulated=(0.2, 2.0),
        meaning="SD of a detector's initial logits",
    )  # fmt: skip
    features: int = option(50)
    repeats: str = option("strengthened")

    def validate(self) -> None:
        super().validate()
        whole_number("features", self.features, 10, 500)

    def words(self, secret: Array, study: StudyList) -> Array:
        vectors, probes = len(study.words) + study.presentations, sum(k.size for k in study.probes)
        traces = study.presentations if self.is_separate else sum(c.count for c in study.studied)
        check_size("vector elements", self.features * vectors + probes * traces, MAX_ELEMENTS)
        return super().words(secret, study)

    def draw_words(self, secret: Array, classes: np.ndarray, study: StudyList) -> Array:
        """1 for a typical feature."""
        return single(uniform(secret, (self.features, len(classes))) < single(self.typical))

    def adopt(self, vectors: np.ndarray) -> np.ndarray:
        if not np.isin(vectors, (0, 1)).all():
            raise ValueError("McClellandChappell takes vectors of 0 and 1, for typical features")
        return vectors

    def list_familiarity(self, key: Array, study: StudyList) -> Array:
        at, size = places(study), self.features
        for_words, for_tests, for_start, *for_study = secrets(key, 3 + len(study.studied))
        rates, traced = self._generators(for_words, study), at.traced(self.is_separate)
        start, detectors = self._initial(for_start, len(traced)), []
        for rank, (items, rate) in enumerate(zip(study.studied, self._rates(study), strict=True)):
            (own,) = np.nonzero(at.rank[traced] == rank)
            detector, shown = take(start, own), take(rates, at.studied[traced[own]])
            draws = uniform(for_study[rank], (items.repetitions * size, items.count))
            for draw in draws.reshape(-1, size, len(own)):
                detector += single(rate) * ((draw < shown) - detector)
            detectors.append(detector)
        probes = take(uniform(for_tests, rates.shape) < rates, at.tested)
        ratios = self._ratios(jnp.concatenate(detectors, axis=1), probes)
        return ratios.max(0) - float(np.log(2 * len(traced) - 1))

    def stream_familiarity(self, key: Array, study: Stream) -> Array:
        at, (for_words, for_patterns, for_start) = sequence(study), secrets(key, 3)
        rates = self._generators(for_words, study)[:, at.word]
        shown, rate = (
            uniform(for_patterns, rates.shape) < rates,
            single(self._rates(study))[at.rank],
        )
        start = self._initial(for_start, len(at.word))
        once = start + rate[None] * (shown - start)
        before = jnp.where(at.is_repeat[None], once[:, at.first], start)
        ratios = self._ratios(before + rate[None] * (shown - before), shown[:, at.scored])
        held = at.current()
        return jnp.where(held, ratios, -jnp.inf).max(0) - jnp.log(2 * single(held).sum(0) - 1)

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        """Given how many of the probe's features are on, the detectors are independent."""
        check_size("repetitions", max(c.repetitions for c in study.studied), MAX_REPETITIONS)
        chances = binomial_table(self.features, self._base_rate())[-1]
        classes = list(zip(study.studied, self._rates(study), strict=True))
        others = [self._detector(items, rate, False) for items, rate in classes]

        def best(points: Array, item_class: int, old: bool) -> Array:
            points = jnp.broadcast_to(points - _prior_odds(study), (len(chances), len(points)))
            rank = study.rank(item_class)
            below = self._detector(*classes[rank], True)(points) if old else 1
            for other, items in enumerate(study.studied):
                below *= others[other](points) ** (items.count - (old and other == rank))
            return (chances[:, None] * below).sum(0)

        def cdf(x: Array) -> Array:
            kinds = zip(x, study.probes, strict=True)
            return jnp.stack([best(points, *kind[:2]) for points, kind in kinds])

        return blurred(cdf, x, self.noise)

    def landmarks(self, study: StudyList) -> Landmarks:
        """A normal approximation to each detector, and the usual extreme of that many."""
        counts = np.array([items.count for items in study.studied])
        moments = []
        for items in study.studied:
            rate = encoded(np.array(self.learning_rate), items.seconds)
            logs, chances = self._terms(min(items.repetitions, MAX_REPETITIONS), rate, False, np)
            chances = chances * np.array([[self._base_rate()], [1 - self._base_rate()]])
            mean = (chances * logs).sum()
            moments.append((mean, (chances * (logs - mean) ** 2).sum()))
        means, variances = self.features * np.array(moments).T
        extreme = np.sqrt(2 * np.log(counts + 1.0))
        tops = means + (extreme - 0.65) * variances**0.5 + _prior_odds(study)
        sd = (1.3 * variances**0.5 / extreme)[tops.argmax()]
        return Landmarks(tops.max(), sd, tops.max() + 2 * sd)

    def _generators(self, secret: Array, study: StudyList) -> Array:
        """``[features, words]``: the probability that a pattern has each feature on."""
        high, low = map(single, self._feature_rates())
        return kept(jnp.where(self.words(secret, study) > 0, high, low))

    def _initial(self, secret: Array, detectors: int) -> Array:
        base, noise = single(self._base_rate()), normal(secret, (self.features, detectors))
        return jax.nn.sigmoid(noise * single(self.initial_sd) + jnp.log(base / (1 - base)))

    def _ratios(self, detectors: Array, probes: Array) -> Array:
        on, off = kept(_logs(kept(detectors), single(self._base_rate())))
        return jnp.matmul((on - off).T, single(probes), precision="highest") + off.sum(0)[:, None]

    def _feature_rates(self) -> tuple[Value, Value]:
        return self.typical_rate, self.other_rate

    def _base_rate(self) -> Value:
        return self.typical * self.typical_rate + (1 - self.typical) * self.other_rate

    def _rates(self, study: StudyList) -> Array:
        seconds = np.array([items.seconds for items in study.studied])
        return encoded(per_class(self.learning_rate, study), seconds)

    def _terms(self, repetitions: int, rate: Value, own: bool, xp: Any) -> tuple[Any, Any]:
        """``[on or off in the probe, outcomes]``: what a feature adds, and its probability."""
        base, (nodes, weights) = self._base_rate(), roots_hermitenorm(16)
        seen = np.array(list(product((0, 1), repeat=repetitions)))
        start = 1 / (1 + (1 - base) / base * xp.exp(-self.initial_sd * nodes[None]))
        kept = xp.stack([(1 - rate) ** n for n in range(repetitions + 1)])
        detector = start * kept[-1] + rate * (seen * kept[None, :-1]).sum(1)[:, None]
        chances: Any = 0
        for share, p in zip((self.typical, 1 - self.typical), self._feature_rates(), strict=True):
            given = xp.stack([p / base, (1 - p) / (1 - base)]) if own else np.ones(2)
            chances += share * given[:, None] * xp.where(seen, p, 1 - p).prod(1)[None]
        chances = chances[..., None] * (weights / weights.sum())[None, None]
        return xp.stack(_logs(detector, base)).reshape(2, -1), chances.reshape(2, -1)

    def _detector(self, items: Items, rate: Array, own: bool) -> Any:
        """The CDF of one detector's ratio, for each number of features that the probe has on."""
        logs, chances = self._terms(items.repetitions, rate, own, jnp)
        means = (chances * logs).sum(1, keepdims=True)
        variances = (chances * (logs - means) ** 2).sum(1, keepdims=True)
        on = np.arange(self.features + 1)[:, None]
        counts = on, self.features - on
        mean = counts[0] * means[0, 0] + counts[1] * means[1, 0]
        reach = 6 * jnp.sqrt(self.features * variances.max()) + 8 * jnp.sqrt(variances.max())

        def characteristic(t: Array) -> Array:
            angles = (logs - means)[..., None] * t[None, None]
            each = jnp.log((chances[..., None] * jnp.exp(1j * angles)).sum(1))
            return jnp.exp(counts[0] * each[:1] + counts[1] * each[1:])

        cdf = inverted(characteristic, -reach, reach, _SIZE)
        return lambda x: cdf(x - mean)


def _logs(detector: Any, base: Value) -> tuple[Any, Any]:
    """What a feature adds when it is on, and when it is off."""
    xp, held = detector.__array_namespace__(), _CERTAIN + (1 - 2 * _CERTAIN) * detector
    return xp.log(held / base), xp.log((1 - held) / (1 - base))


def _prior_odds(study: StudyList) -> float:
    return float(-np.log(2 * sum(items.count for items in study.studied) - 1))
