"""Pairs, streams, categories, own vectors and separate traces, against `memories`."""

import jax
import numpy as np
import pytest

from jaxmem import models
from jaxmem.tasks import (
    ContinuousRecognition,
    CuedRecognition,
    Items,
    PairRecognition,
    Pairs,
    Recognition,
    category_length,
)
from jaxmem.testing import check_model
from tests import memories
from tests.oracles import numerical_excess, process_rating_rates, stepwise_evidence

LISTS = 4000
RNG = np.random.default_rng(0)
FAN = PairRecognition(
    studied=[(1, 11), (1, 12), (1, 13), (2, 11), (3, 14), (3, 14), (4, 15)],
    tested={"fan": [(1, 11), (2, 12), (1, 99)], "one": [(3, 14), (3, 15), (98, 15), (96, 97)]},
)
STRENGTHS = PairRecognition(
    classes={
        "brief": Pairs(4, intact=1, rearranged=2, mixed=1, new=1, seconds=0.5, frequency="low"),
        "twice": Pairs(4, repetitions=2),
    }
)
CROSSED = PairRecognition(
    studied=[(n, n + 20) for n in range(12)], tested={0: [(0, 20), (1, 22), (99, 23), (98, 97)]}
)
ALONE = CuedRecognition(6, cued=False)
STREAM = ContinuousRecognition([0, 7], items=3, warm_up=3, seconds=1.5)
RELATED = category_length([1, 3], categories=2)
SHARED = Recognition(
    classes={
        "once": Items(4, lures=0, categories=["birds", "tools"]),
        "twice": Items(3, lures=2, repetitions=2, categories=["birds"]),
        "lures": Items(0, lures=2, categories=["tools"]),
    }
)
REPEATED = Recognition(classes={"once": Items(4), "thrice": Items(3, repetitions=3)})
REAL = RNG.standard_normal((30, 12)) + np.linspace(0, 1, 12)


def pool(vectors):
    once, twice = Items(4, vectors=vectors), Items(2, repetitions=2, vectors=vectors)
    return Recognition(classes={"once": once, "twice": twice})


def todam(**settings):
    # The order of study is random in each list there, but in each batch of lists here.
    return models.TODAM(**{"features": 12, "decay": 1.0} | settings)


QUICK = [
    (models.Minerva2(), FAN),
    (todam(features=11, convolution="truncated"), FAN),
    (models.REM(), STREAM),
    (models.SAM(differentiation=0.5), RELATED),
    (models.CHARM(features=12), pool(REAL)),
]
SLOW = [
    *(
        (model, task)
        for model in (
            models.Minerva2(background=2),
            models.REM(background=2),
            models.SAM(background=2, differentiation=0.5),
            models.CHARM(features=12, background=2),
            models.MatrixModel(features=40, active=10, background=5),
            todam(background=2),
        )
        for task in (STRENGTHS, ALONE, STREAM, RELATED)
    ),
    (models.Minerva2(similarity=0.5), SHARED),
    (models.SAM(), SHARED),
    (models.SAM(), FAN),
    (models.SAM(repeats="separate"), FAN),
    (models.REM(), FAN),
    (models.REM(repeats="separate"), FAN),
    (models.Minerva2(repeats="strengthened"), FAN),
    (models.CHARM(features=11, association=0.7), FAN),
    (models.MatrixModel(features=40, active=10), FAN),
    (todam(encoding="replacement", association=2), FAN),
    (todam(encoding="all-or-none"), FAN),
    (todam(decay=0.9, encoding="replacement"), STREAM),
    (models.Minerva2(forgetting=0.08), STREAM),
    *(
        (model, task)
        for model in (models.MatchedFilter(features=12), models.McClellandChappell(background=2))
        for task in (STREAM, RELATED)
    ),
    *(
        (m(repeats="separate"), REPEATED)
        for m in (models.SAM, models.REM, models.McClellandChappell)
    ),
    *((m(features=12), pool(REAL)) for m in (models.Minerva2, models.MatchedFilter)),
    (todam(), pool(REAL)),
    (todam(), PairRecognition(6, vectors=REAL)),
    (models.SAM(), pool(REAL)),
    (models.REM(features=12), pool(RNG.geometric(0.6, (30, 12)))),
    (models.McClellandChappell(features=12), pool(REAL > 0.5)),
    (
        models.MatrixModel(features=12, active=4),
        pool(np.eye(3)[RNG.choice(3, (30, 4), p=[0.6, 0.3, 0.1])].reshape(30, 12)),
    ),
]


@pytest.mark.parametrize(
    ("model", "task"),
    QUICK + [pytest.param(*case, marks=pytest.mark.slow) for case in SLOW],
    ids=lambda x: type(x).__name__,
)
def test_the_evidence_has_the_distribution_that_numpy_gives(model, task):
    involved = task.study.involves & set(model.specs())
    unset = [name for name in involved if getattr(model, name) is None]
    model = model.replace(**{name: model.spec(name).prior.median for name in unset})
    keys = jax.random.split(jax.random.key(0), LISTS)
    with jax.numpy_rank_promotion("raise"):
        drawn = jax.jit(jax.vmap(lambda key: model.evidence(key, task.study)))(keys)
    expected = memories.evidence(np.random.default_rng(1), LISTS, model, task.study)
    for ours, theirs in zip(task.study.split(np.asarray(drawn)), expected, strict=True):
        # A little off each quantile, so that rounding does not decide a lattice's ties.
        cuts = np.quantile(theirs, [0.03, 0.25, 0.5, 0.75, 0.97]) + 1.234e-4 * theirs.std()
        rates = np.array([(x[..., None] < cuts).mean(1) for x in (ours, theirs)])
        error = np.sqrt(rates.var(1).sum(0) / LISTS)
        assert (abs(np.diff(rates.mean(1), axis=0)) <= 4.3 * error).all()


@pytest.mark.slow
def test_sam_cannot_tell_its_two_strengths_apart_without_fan():
    def means(task, own, partner):
        model = models.SAM(self_strength=own, association=partner, variability=0)
        return model.evidence(jax.random.key(0), task.study)

    np.testing.assert_allclose(means(STRENGTHS, 0.2, 0.5), means(STRENGTHS, 0.5, 0.2), rtol=1e-5)
    assert abs(means(FAN, 0.2, 0.5) - means(FAN, 0.5, 0.2)).max() > 0.01


@pytest.mark.parametrize(
    ("model", "task"),
    [
        pytest.param(models.SAM(differentiation=0.5), FAN, marks=pytest.mark.slow),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                (models.SAM(repeats="separate", background=2), STRENGTHS),
                *((models.SAM(background=2), task) for task in (ALONE, STREAM, SHARED)),
                (models.Minerva2(features=10, repeats="strengthened", background=4), STRENGTHS),
                (models.Minerva2(features=10, zero_rate=0), ALONE),
                (models.Minerva2(features=10), CROSSED),
                (models.REM(background=2), STRENGTHS),
                (models.REM(), ALONE),
                (models.REM(), CROSSED),
            ]
        ),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_transform_gives_the_distribution_that_numpy_does(model, task, x64):
    assert task.likelihood(model) == "numerical"
    model, rng = task.bind(model.replace(**model.smoothing(task))), np.random.default_rng(0)
    pilot = np.hstack(stepwise_evidence(rng, 500, model, task.study))
    model = model.replace(criteria=np.quantile(pilot, [0.05, 0.3, 0.5, 0.7, 0.95]))
    simulated = process_rating_rates(rng, 60_000, model, task.study)
    assert numerical_excess(np.asarray(task.probabilities(model)), *simulated) <= 1


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (models.REM(), FAN),
        (models.REM(), PairRecognition(studied=[(1, 2), (3, 4)], tested={0: [(1, 2), (4, 3)]})),
        (models.REM(repeats="separate"), STRENGTHS),
        (models.Minerva2(), STRENGTHS),
        (models.Minerva2(features=12), PairRecognition(6, vectors=REAL)),
        (models.SAM(), pool(REAL)),
        (models.SAM(buffer=2), RELATED),
    ],
    ids=lambda x: type(x).__name__,
)
def test_no_transform_is_used_where_its_assumptions_fail(model, task):
    assert task.likelihood(model) == "learned"


@pytest.mark.slow
@pytest.mark.parametrize("model", [models.SAM(), models.Minerva2(features=8)], ids=repr)
def test_pairs_pass_the_contract(model):
    check_model(model, PairRecognition(16, intact=4, rearranged=4, mixed=4, new=4))
