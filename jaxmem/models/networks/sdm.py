"""Kanerva's sparse distributed memory."""

from functools import reduce
from operator import add, or_
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import bdtr

from jaxmem.core import Value, option
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import Answer, Sizes
from jaxmem.models.networks import base
from jaxmem.models.networks.base import Associative, cosine, decayed
from jaxmem.ops.bits import count_bits, feature_mask, threefry
from jaxmem.ops.draws import kept
from jaxmem.ops.linalg import inner
from jaxmem.tasks.teaching import WEIGHTS

MAX_LOCATIONS, MAX_BITS = 2**24, 2**36
_ACTIVE, _AT_ONCE = 0.02, 2**22


class SDM(Associative):
    """Sparse distributed memory (Kanerva, 1988), as a reconstruction.

    A cue activates the random hard ``locations`` within the Hamming ``radius``, which by default
    takes in about 2% of them. Writing adds the word, as ±1, to their unbounded counters. Reading
    sums those, and a tie reads as 0. An element counts as 1 if it is above 0.

    An item is written at its own address, and each read is fed back for ``iterations`` reads; it
    has settled once a read repeats. Familiarity is the cosine of the cue with the first sums.

    The counters are never built. Each write keeps its active locations, packed as bits, and a read
    weighs each word by how many it shares.
    """

    sensitivity: ClassVar[str] = "decay"
    is_smooth: ClassVar[bool] = False

    decay: Value = base.decay()
    locations: int = option(1024)
    radius: int | None = option(None)
    iterations: int = option(8)

    def validate(self) -> None:
        super().validate()
        whole_number("locations", self.locations, 1, MAX_LOCATIONS)
        whole_number("iterations", self.iterations, 1, 1000)
        if self.radius is not None:
            whole_number("radius", self.radius, 0, 10**6)

    def products(self) -> int:
        return self.locations * (8 + self.features // 4)

    def reach(self, bits: int) -> int:
        """The radius, for addresses of this length."""
        usual = np.abs(bdtr(np.arange(bits + 1), bits, 0.5) - _ACTIVE).argmin()
        return int(usual) if self.radius is None else self.radius

    def start(self, secret: Array, sizes: Sizes, dtype: Any) -> dict[str, Any]:
        whole_number("locations × writes", self.locations * sizes.trials, 1, MAX_BITS)
        mask, lanes, groups = feature_mask(sizes.cue), secret.shape[1], -(-self.locations // 32)
        counter = jnp.arange(len(mask) * 32 * groups, dtype=jnp.uint32)[:, None]
        addresses = threefry(secret[:, None], counter, jnp.uint32(WEIGHTS))[0]
        return {
            "addresses": addresses.reshape(len(mask), 32, groups, lanes)
            & mask[:, None, None, None],
            "active": jnp.zeros((sizes.trials, groups, lanes), jnp.uint32),
            "words": jnp.zeros((sizes.trials, sizes.target or sizes.cue, lanes), dtype),
            "strengths": jnp.zeros((sizes.trials, lanes), dtype),
        }

    def _active(self, addresses: Array, cue: Array) -> Array:
        """``[locations / 32, lanes]``, for one ``cue[elements, lanes]``."""
        bits = jnp.pad(cue > 0, ((0, -len(cue) % 32), (0, 0))).reshape(len(addresses), 32, -1)
        packed = _packed(bits.swapaxes(0, 1))
        apart = count_bits(
            own ^ word[None, None] for own, word in zip(addresses, packed, strict=True)
        )
        exists = np.arange(addresses[0, ..., 0].size).reshape(32, -1, 1) < self.locations
        is_near = apart <= self.reach(len(cue))
        return _packed(kept(is_near if exists.all() else is_near & exists))

    def learn(self, weights: dict, cue: Array, target: Array | None, trial: Array) -> dict:
        word = jnp.where((cue if target is None else target) > 0, 1, -1)
        return weights | {
            "active": weights["active"].at[trial].set(self._active(weights["addresses"], cue)),
            "words": weights["words"].at[trial].set(word.astype(cue.dtype)),
            "strengths": decayed(self, weights["strengths"]).at[trial].set(1),
        }

    def _read(self, weights: dict, cue: Array) -> tuple[Array, Array]:
        """The sums ``[elements, lanes]``, and the locations that the cue shares with each write."""
        mine, written = self._active(weights["addresses"], cue), weights["active"]

        def shared(own: Array) -> Array:
            counts = jax.lax.population_count(own & jnp.broadcast_to(mine, own.shape)).astype(
                jnp.int32
            )
            return reduce(add, jnp.unstack(counts, axis=-2)) if len(mine) <= 64 else counts.sum(-2)

        overlaps = shared(written) if written.size <= _AT_ONCE else jax.lax.map(shared, written)
        overlaps = kept(overlaps.astype(cue.dtype))
        return inner(weights["words"], (overlaps * weights["strengths"])[:, None]), overlaps

    def answer(self, weights: dict, cues: Array, sizes: Sizes) -> Answer:
        def one(cue: Array) -> Answer:
            cue = jnp.broadcast_to(
                jnp.where(cue > 0, 1, -1).astype(cues.dtype), (len(cue), weights["words"].shape[-1])
            )
            sums, overlaps = self._read(weights, cue)
            if sizes.target:
                return Answer(
                    sums,
                    cosine(sums, jnp.sign(sums)),
                    overlaps,
                    jnp.ones_like(cue[0]),
                    jnp.ones(cue.shape[1], bool),
                )

            def again(state: tuple) -> tuple:
                word, steps, done, count = state
                new = jnp.where(self._read(weights, word)[0] > 0, 1, -1).astype(cue.dtype)
                return new, steps + ~done, (new == word).all(0), count + 1

            word = jnp.where(sums > 0, 1, -1).astype(cue.dtype)
            start = word, jnp.ones(cue.shape[1], jnp.int32), (word == cue).all(0), 1
            word, steps, done, _ = jax.lax.while_loop(
                lambda state: (state[3] < self.iterations) & ~state[2].all(), again, start
            )
            return Answer(word, cosine(cue, sums), overlaps, steps, done)

        found = jax.lax.map(one, cues.swapaxes(0, 1))
        return found._replace(
            output=found.output.swapaxes(0, 1), hidden=found.hidden.swapaxes(0, 1)
        )


def _packed(bits: Array) -> Array:
    """Words from ``bits[32, ...]``."""
    return kept(reduce(or_, (own.astype(jnp.uint32) << np.uint32(n) for n, own in enumerate(bits))))
