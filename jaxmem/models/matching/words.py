"""Words that are not independent draws: members of categories, and the user's own vectors."""

from collections.abc import Callable, Hashable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.ops.draws import fine_uniform, secrets, single, uniform


def categories(study: StudyList) -> np.ndarray:
    """The category of each word, numbered through all classes; −1 for an unrelated word."""
    numbers: dict[Hashable, int] = {}
    parts = []
    for index, items in enumerate(study.classes):
        given = items.categories
        names = (
            [(index, n) for n in range(given)] if isinstance(given, int) else [(x,) for x in given]
        )
        own = np.array([numbers.setdefault(name, len(numbers)) for name in names] or [-1])
        parts += [np.resize(own, size) for size in (items.count, items.lures)]
    return np.concatenate(parts)


def related(
    key: Array, words: Array, study: StudyList, similarity: Value, draw: Callable, blend: bool
) -> Array:
    """Move ``words[features, words]`` towards a prototype for each category.

    Two members then correlate by ``similarity``: real vectors are blended with the prototype, and
    others take each feature from it at random. ``draw(secret, classes)`` gives fresh words.
    """
    if "similarity" not in study.involves:
        return words
    category, (for_prototypes, for_copies) = categories(study), secrets(key, 2)
    _, first, own = np.unique(category, return_index=True, return_inverse=True)
    prototypes = draw(for_prototypes, study.words[first])[:, own]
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
