"""Paired-associate learning, in which each pair's trials form a sequence."""

from collections.abc import Hashable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.core.checks import whole_number
from jaxmem.core.histories import Probe, Trace
from jaxmem.core.parameter import Column
from jaxmem.ops.draws import fine_uniform, single
from jaxmem.tasks.cued import MAX_PRESENTATIONS, CuedTask, cycled, duration
from jaxmem.tasks.cued_recall import MAX_PAIRS
from jaxmem.tasks.records import Seen


class PairedAssociates(CuedTask):
    """On each pass through a list, every pair is tested and then shown.

    Tables have ``item``, ``trial`` (the pass, from 1), ``correct`` and perhaps ``latency``.
    Responses have the shape ``[lists × pairs, trials]``. A trace that has formed stays so, which
    makes a pair's trials depend on each other. A missing trial still counts as studied.

    Parameters
    ----------
    pairs, trials, lists
        The pairs in a list, the passes through it, and the lists that each subject learns.
    seconds
        For each pair on each pass.
    alternatives, latency
        As in `Retention`. Nothing can be retrieved on the first trial, so it has no latency.

    Examples
    --------
    >>> PairedAssociates(trials=2).rows()
    [{'trial': 1}, {'trial': 2}]
    """

    case_column: ClassVar[str] = "item"

    def __init__(
        self,
        pairs: int = 20,
        trials: int = 8,
        lists: int = 1,
        *,
        seconds: float = 5.0,
        alternatives: int | None = None,
        latency: bool = False,
    ) -> None:
        pairs, seconds = whole_number("pairs", pairs, 2, MAX_PAIRS), duration("seconds", seconds)
        passes = range(whole_number("trials", trials, 2, MAX_PRESENTATIONS))
        ages = [cycled(n, pairs * seconds, (pairs - 1) * seconds) for n in passes]
        self.kinds = tuple((("trial", n + 1),) for n in passes)
        self.probes = tuple(
            (Probe(Trace(own, seconds), others=(Trace(own, seconds, pairs - 1),)),) for own in ages
        )
        self.sizes, self.lists = (pairs,) * trials, lists
        self.measured, self.alternatives = "latency" if latency else None, alternatives

    @property
    def fields(self) -> int:
        return 2 if self.measure else 1

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        items, rows = np.indices((self.lists * self.sizes[0], len(self.sizes)))
        return rows, {"list": items // self.sizes[0] + 1, "item": items + 1}

    def levels(self, model: Model, name: str, column: Column | None) -> dict[Hashable, list[int]]:
        if column is not None:
            raise ValueError(f"{name} cannot vary by 'trial': learning is what the model predicts")
        return super().levels(model, name, column)

    def draw_responses(self, bound: Any, secret: Array) -> Array:
        formation, chances = self._states(bound)
        pairs, trials = self.trials()[0].shape
        draws = fine_uniform(secret, (pairs, trials + 1))
        unformed = single(1 - formation) ** np.arange(trials, dtype=np.float32)
        guess, recall = single(chances)[:, None]
        right = jnp.where(draws[:, :1] > unformed[None], recall, guess)
        return 1 + (draws[:, 1:] < right).astype(jnp.int32)

    def table_by_case(self, bound: Any, seen: Seen) -> Array:
        formation, chances = self._states(bound)

        def step(formed: Array, trial: tuple[Array, Array]) -> tuple[Array, Array]:
            (guess, recall), (wrong, right) = trial
            table = [(1 - formed) * (1 - guess) + formed * (1 - recall)]
            table.append((1 - formed) * guess + formed * recall)
            gain = jnp.where(right, recall / table[1], jnp.where(wrong, (1 - recall) / table[0], 1))
            formed = jnp.minimum(formed * gain, 1)
            return formed + (1 - formed) * formation, jnp.stack(table)

        none = jnp.zeros(seen.chosen.shape[-1], chances.dtype)
        return jax.lax.scan(step, none, (chances.T, seen.chosen.swapaxes(0, 1)))[1].swapaxes(0, 1)

    def _states(self, bound: Any) -> tuple[Array, Array]:
        """The chance of forming a trace, and ``[2, trials]`` of being right before and after."""
        found = self.retrieval(bound)
        recalled = found.probability[:, 0]
        return found.formation[0, 0], self.with_guesses(jnp.stack([0 * recalled, recalled]))
