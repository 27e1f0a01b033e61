"""The bind-cue-decide model of episodic memory."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import UNIT, Interval, Prior, StudyList, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.models.matching.base import ContextModel, Landmarks
from jaxmem.models.matching.lists import encoded, expected, frequency_of, per_class, study_time
from jaxmem.ops.draws import binomial, heads, kept, secrets, single
from jaxmem.ops.sums import inverted

_NOISE = Interval(0.001, 0.999)


def _context_noise(default: float, words: str) -> Any:
    return param(
        default, _NOISE, plausible=(0.05, 0.4), symbol="p", free=False, tabulated=(0.01, 0.9),
        meaning=f"share of context bits that {words} retrieves from other occasions",
    )  # fmt: skip


class BCDMEM(ContextModel):
    """BCDMEM (Dennis & Humphreys, 2001): a word's other contexts are the only noise.

    The list's context has v bits, each on with probability s. A probe retrieves bits that are on
    with probability p, or ``m = r + p − rp`` for the context's own bits if it was studied. The
    reinstated context loses each bit with probability d. With ``n_ij`` counting the places where
    the reinstated bit is i and the retrieved one j, ``criteria`` divide the log of

    ``[(1−s+ds(1−r)) / (1−s+ds)]^n00 (1−r)^n10 [(p(1−s)+dsm) / (p(1−s+ds))]^n01 (m/p)^n11``.

    This is a reconstruction, with three choices of ours. Learning is ``1 − (1 − r)^time`` over
    an item's whole study time. The context is reinstated once for each list. The ratio uses the
    mean learning of the test's targets of the probe's frequency.

    Parameters
    ----------
    features, sparsity
        v and s.
    """

    sensitivity: ClassVar[str] = "learning_rate"
    lightness: ClassVar[int] = 4
    # A list that reinstates few bits puts all its probes in a few narrow clumps.
    dependence_order: ClassVar[int] = 16

    learning_rate: Value = param(
        0.6, UNIT, prior=Prior(sd=0.7), plausible=(0.3, 0.85), symbol="r", per_item=True,
        meaning="probability of binding a context bit to the word", tabulated=(0.02, 0.99),
    )  # fmt: skip
    context_loss: Value = param(
        0.3, UNIT, plausible=(0.1, 0.5), symbol="d", free=False, tabulated=(0.0, 0.95),
        meaning="probability that a context bit is not reinstated",
    )  # fmt: skip
    context_noise: Value = _context_noise(0.2, "a word of unstated frequency")
    context_noise_high: Value = _context_noise(0.3, "a high-frequency word")
    context_noise_low: Value = _context_noise(0.1, "a low-frequency word")
    features: int = option(200)
    sparsity: float = option(0.02)

    def validate(self) -> None:
        super().validate()
        whole_number("features", self.features, 1, 10_000)
        if not 0 < self.sparsity < 1:
            raise ValueError(f"sparsity must lie between 0 and 1, got {self.sparsity!r}")

    def familiarity(self, key: Array, study: StudyList) -> Array:
        """The order of the bits does not matter, so each kind of place is counted on its own."""
        size, draws = self.features, iter(secrets(key, 2 + 3 * len(study.probes)))
        on = heads(next(draws), size, self.sparsity, 1)[0]
        cued, ratios = heads(next(draws), on, 1 - self.context_loss, 1)[0], []
        for (p, m, logs), (_, _, probes) in zip(
            kept(self._kinds(study)), study.probes, strict=True
        ):
            n11, lost = (heads(next(draws), places, m, probes) for places in (cued, on - cued))
            n01 = lost + binomial(next(draws), size - on, p, probes, size)
            counts = size - cued - n01, cued - n11, n01, n11
            ratios.append(sum(n * single(log) for n, log in zip(counts, logs, strict=True)))
        return jnp.concatenate(ratios)

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        """The places are independent, and each adds one of four log ratios."""
        rows = []
        for (p, m, logs), points in zip(self._kinds(study), x, strict=True):
            chances, logs = jnp.stack(self._chances(p, m)), jnp.stack(logs)
            mean = self.features * (chances * logs).sum()
            sd = jnp.sqrt(self.features * (chances * logs**2).sum() + 1e-12)

            def characteristic(t: Array, chances: Array = chances, logs: Array = logs) -> Array:
                place = (chances[:, None] * jnp.exp(1j * logs[:, None] * t[None])).sum(0)
                return place[None] ** self.features

            low, high = mean - 6 * sd + 6 * logs.min(), mean + 6 * sd + 6 * logs.max()
            rows.append(inverted(characteristic, low, high, 4096, self.noise_sd)(points[None]))
        return jnp.concatenate(rows)

    def landmarks(self, study: StudyList) -> Landmarks:
        times = [study_time(items) for items in study.studied]
        p, r = self.context_noise, 1 - (1 - self.learning_rate) ** np.mean(times)
        logs = np.array(self._logs(p, r, np))
        lure, target = np.array([self._chances(p, m) for m in (p, r + p - r * p)]) * self.features
        return Landmarks(lure @ logs, (lure @ logs**2) ** 0.5, target @ logs)

    def is_lattice(self, study: StudyList) -> bool:
        return True

    def _kinds(self, study: StudyList) -> list[tuple]:
        """For each kind of probe: p, how often it retrieves a context bit, and the logs."""
        times = np.array([study_time(items) for items in study.studied])
        learned = encoded(per_class(self.learning_rate, study), times)
        assumed, kinds = expected(learned, study), []
        for item_class, old, _ in study.probes:
            frequency = frequency_of(study.classes[item_class])
            p = getattr(self, f"context_noise_{frequency}" if frequency else "context_noise")
            r = learned[study.rank(item_class)] if old else 0
            kinds.append((p, r + p - r * p, self._logs(p, assumed[frequency], jnp)))
        return kinds

    def _chances(self, p: Value, m: Value) -> list[Value]:
        """The probability that a place is of kind 00, 10, 01 or 11."""
        s, d = self.sparsity, self.context_loss
        return [
            (1 - s) * (1 - p) + s * d * (1 - m),
            s * (1 - d) * (1 - m),
            (1 - s) * p + s * d * m,
            s * (1 - d) * m,
        ]

    def _logs(self, p: Value, r: Value, xp: Any) -> list[Value]:
        # Perfect learning would make one missing bit infinite evidence.
        r, s, d = r * (1 - 1e-6), self.sparsity, self.context_loss
        lost, gain = d * s / (1 - s + d * s), r * (1 - p) / p
        return [xp.log1p(-lost * r), xp.log1p(-r), xp.log1p(lost * gain), xp.log1p(gain)]
