"""Words that are not independent draws: members of categories, and the user's own vectors."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.ops.draws import fine_uniform, secrets, single, uniform


def categories(study: StudyList) -> np.ndarray:
    """The category of each word, numbered through all classes; −1 for an unrelated word."""
    parts, first = [], 0
    for items in study.classes:
        turns = np.r_[np.arange(items.count), np.arange(items.lures)]
        parts.append(first + turns % items.categories if items.categories else 0 * turns - 1)
        first += items.categories
    return np.concatenate(parts)


def related(
    key: Array, words: Array, study: StudyList, similarity: Value, draw: Callable, blend: bool
) -> Array:
    """Move ``words[features, words]`` towards a prototype for each category.

    Two members then correlate by ``similarity``: real vectors are blended with the prototype, and
    others take each feature from it at random. ``draw(secret, classes)`` gives fresh words.
    """
    counts = [items.categories for items in study.classes]
    if not any(counts):
        return words
    category, (for_prototypes, for_copies) = categories(study), secrets(key, 2)
    prototypes = draw(for_prototypes, np.repeat(np.arange(len(counts)), counts))[:, category]
    share = (single(similarity) * (category >= 0))[None]
    if blend:
        return jnp.sqrt(share) * prototypes + jnp.sqrt(1 - share) * words
    return jnp.where(uniform(for_copies, words.shape) < jnp.sqrt(share), prototypes, words)


def pooled(
    key: Array, words: Array, study: StudyList, adopt: Callable[[np.ndarray], np.ndarray]
) -> Array:
    """Put in the words that come from the user's vectors, in the form that ``adopt`` gives them."""
    pools = study.pools()
    for (pool, places), secret in zip(pools.items(), secrets(key, len(pools)), strict=True):
        chosen = jax.lax.top_k(fine_uniform(secret, (len(pool.values),)), len(places))[1]
        words = words.at[:, places].set(single(adopt(pool.values))[chosen].T)
    return words


def unit_scaled(vectors: np.ndarray) -> np.ndarray:
    """Rows whose elements have a mean square of 1."""
    return vectors / np.sqrt((vectors**2).mean(1, keepdims=True))
