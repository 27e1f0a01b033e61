"""Attention-likelihood theory."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import NON_NEGATIVE, Interval, Prior, StudyList, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.models.matching.base import ContextModel, Landmarks
from jaxmem.models.matching.lists import encoded, expected, frequency_of, per_class, study_time
from jaxmem.ops.draws import fine_uniform, heads, kept, secrets, single
from jaxmem.ops.sums import inverted

_MOST = 400


class AttentionLikelihood(ContextModel):
    """Attention-likelihood theory (Glanzer & Adams, 1990): counting marked features.

    Of a word's N features a share p₀ start marked. Study samples and marks n of them, which
    leaves ``p = p₀ + (n/N)(1 − p₀)`` marked. A test samples n again and finds x marked, and
    ``criteria`` divide ``x ln(p/p₀) + (n − x) ln((1 − p)/(1 − p₀))`` into ratings.

    This is a reconstruction, with three choices of ours. A test rounds a fractional n up or down
    at random, so that it can be fitted; the likelihood then bends slightly at each whole n.
    Each second of study is a fresh sample. The ratio uses the mean n and p of the test's targets
    of the probe's frequency, and the test samples that n.

    With ``least_noise`` m, the SD of the decision noise is ``(σ⁴ + (m w)⁴)^¼``, where w is what
    one more mark adds to the evidence. Fitting sets it along with ``noise``.

    Parameters
    ----------
    features
        N.
    """

    sensitivity: ClassVar[str] = "attention"
    lightness: ClassVar[int] = 4

    attention: Value = param(
        60.0, Interval(1, _MOST // 2), prior=Prior(sd=0.5, spread=0.4), plausible=(35.0, 96.0),
        symbol="n", meaning="features sampled, unless the word is of low frequency",
        per_item=True, tabulated=(5.0, 130.0),
    )  # fmt: skip
    attention_gain: Value = param(
        1.5, Interval(0.5, 2), plausible=(1.1, 1.7), free=False, tabulated=(0.5, 2.0),
        meaning="how many times as many are sampled from a low-frequency word",
    )  # fmt: skip
    marked: Value = param(
        0.1, Interval(0.01, 0.9), plausible=(0.05, 0.2), symbol="p₀", free=False,
        meaning="share of features that are marked before study", tabulated=(0.01, 0.9),
    )  # fmt: skip
    least_noise: Value = param(
        None, NON_NEGATIVE, prior=Prior(median=0.55), free=False, optional=True,
        meaning="floor under the decision noise, in marks; study makes each mark count for more",
    )  # fmt: skip
    features: int = option(1000)

    def validate(self) -> None:
        super().validate()
        whole_number("features", self.features, _MOST + 1, 10**6)

    def familiarity(self, key: Array, study: StudyList) -> Array:
        draws, ratios = secrets(key, 2 * len(study.probes)).reshape(-1, 2, 2), []
        for kind, probes, (first, last) in zip(
            self._kinds(study), study.probes, draws, strict=True
        ):
            n, p, hit, miss = kept(tuple(map(single, kind)))
            whole, chance = jnp.floor(n), fine_uniform(last, (probes.size,))
            found = heads(first, whole, p, probes.size)
            extra = jnp.where(chance < (n - whole) * p, hit, jnp.where(chance < n - whole, miss, 0))
            ratios.append(found * hit + (whole - found) * miss + extra)
            if self.least_noise is not None:
                more = self._noise(hit - miss) ** 2 - self.noise_sd**2
                normal = jax.random.normal(jax.random.fold_in(key, len(ratios)), found.shape, "f4")
                ratios[-1] += jnp.sqrt(single(more).clip(0)) * normal
        return jnp.concatenate(ratios)

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        rows = []
        for kind, points in zip(self._kinds(study), x, strict=True):
            n, p, hit, miss = kind

            def characteristic(t: Array, kind: tuple = kind) -> Array:
                n, p, hit, miss = kind
                one = p * jnp.exp(1j * t * hit) + (1 - p) * jnp.exp(1j * t * miss)
                return (jnp.exp(jnp.floor(n) * jnp.log(one)) * (1 + n % 1 * (one - 1)))[None]

            mean = n * (p * hit + (1 - p) * miss)
            reach = (hit - miss) * (6 * jnp.sqrt(n * p * (1 - p)) + 6)
            cdf = inverted(
                characteristic, mean - reach, mean + reach, 2048, self._noise(hit - miss)
            )
            rows.append(cdf(points[None]))
        return jnp.concatenate(rows)

    def landmarks(self, study: StudyList) -> Landmarks:
        n, base = self.attention, self.marked
        p = self._studied(np.array(n), np.mean([study_time(items) for items in study.studied]))
        hit, miss = self._logs(p, np)
        lures, targets = (n * (share * hit + (1 - share) * miss) for share in (base, p))
        return Landmarks(lures, (hit - miss) * (n * base * (1 - base)) ** 0.5, targets)

    def has_independent_probes(self, study: StudyList) -> bool:
        return True

    def is_lattice(self, study: StudyList) -> bool:
        return True

    def smoothing(self, task: Any) -> dict[str, Value]:
        usual = super().smoothing(task)
        unset = usual and self.least_noise is None
        return usual | {"least_noise": self.defaults(task)["least_noise"]} if unset else usual

    def _noise(self, mark: Value) -> Value:
        if self.least_noise is None:
            return self.noise_sd
        return (self.noise_sd**4 + (self.least_noise * mark) ** 4 + 1e-30) ** 0.25

    def _steps(self, study: StudyList) -> Any:
        return self.least_noise is None or np.equal(self.least_noise, 0)

    def _kinds(self, study: StudyList) -> list[tuple]:
        """For each kind of probe: n, its share of marks, and what a mark and a blank each add."""
        low = np.array([frequency_of(items) == "low" for items in study.studied])
        usual = per_class(self.attention, study)
        times = np.array([study_time(items) for items in study.studied])
        shares = self._studied(usual * jnp.where(low, self.attention_gain, 1), times)
        sampled, assumed, kinds = expected(usual, study), expected(shares, study), []
        for item_class, old, _ in study.probes:
            frequency = frequency_of(study.classes[item_class])
            n = sampled[frequency] * (self.attention_gain if frequency == "low" else 1)
            p = shares[study.rank(item_class)] if old else self.marked
            kinds.append((n, p, *self._logs(assumed[frequency], jnp)))
        return kinds

    def _studied(self, n: Value, time: Value) -> Value:
        share = encoded(n / self.features, time) * (1 - 1e-6)
        return self.marked + (1 - self.marked) * share

    def _logs(self, p: Value, xp: Any) -> tuple[Value, Value]:
        return xp.log(p / self.marked), xp.log((1 - p) / (1 - self.marked))
