"""Evidence from simulated lists, for the summaries that fitting needs."""

import jax
import numpy as np
from jax import Array

from jaxmem.core import EvidenceModel
from jaxmem.core.connectionist import Connectionist
from jaxmem.core.study import Trials
from jaxmem.ops.draws import WIDE_VECTORS

CHUNK = 250


def simulated_evidence(
    model: EvidenceModel, trials: Trials, chunks: int, first: int = 0
) -> list[np.ndarray]:
    """``[lists, probes]`` for each kind of probe. Each numbered chunk has its own fixed seeds."""
    model = model.with_values({"emulators": ()})
    drawn = [_chunk(model, trials, np.array(first + n)) for n in range(chunks)]
    return trials.split(np.concatenate(drawn))


@jax.jit(static_argnames="trials", compiler_options=WIDE_VECTORS)
def _chunk(model: EvidenceModel, trials: Trials, number: np.ndarray) -> Array:
    key = jax.random.fold_in(jax.random.key(0, impl="threefry2x32"), number)
    keys = jax.random.split(key, CHUNK)
    # Networks are dealt out in cache-sized parts of their own.
    batch = CHUNK if isinstance(model, Connectionist) else 10
    return jax.lax.map(lambda key: trials.evidence(model, key), keys, batch_size=batch)
