from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, kstest, norm

import jaxmem as jm
from jaxmem import models
from jaxmem.ops import draws
from jaxmem.ops.quadrature import gauss_rule
from jaxmem.simulation.prediction import simulated_rates
from jaxmem.tasks import Items, Recognition
from jaxmem.tasks.design import Design
from tests.oracles import numerical_excess, process_evidence, process_rating_rates

BINOMIALS = [
    jax.jit(partial(f, size=20_000)) for f in (draws.heads, partial(draws.binomial, most=400))
]
PLAIN = Recognition(24)
MIXED = Recognition(
    classes={
        "brief": Items(12, targets=8, seconds=0.5, frequency="high"),
        "repeated": Items(8, repetitions=2, frequency="low"),
    }
)
QUICK = [
    (models.Minerva2(), PLAIN),
    (models.CHARM(features=21), PLAIN),
    (models.MatchedFilter(features=30, recall=0.2), PLAIN),
    (models.MatrixModel(features=50, active=10, background=30), PLAIN),
    (models.REM(), PLAIN),
]
SLOW = [
    (model(), MIXED) for model in models.RECOGNITION.values() if model.likelihood == "numerical"
] + [
    (models.SAM(buffer=4), PLAIN),
    (models.TODAM(features=30, decay=0.97), MIXED),
    (models.McClellandChappell(features=20), PLAIN),
    (models.BCDMEM(), MIXED),
    (models.AttentionLikelihood(attention=44.5), MIXED),
    (models.Minerva2(features=10, zero_rate=0, learning_rate=0.8), Recognition(4)),
    (models.Minerva2(features=128, zero_rate=0, learning_rate=0.2), Recognition(64, repetitions=2)),
    (models.Minerva2(features=12, zero_rate=0.7), Recognition(60)),
    (models.Minerva2(repeats="strengthened", background=20), MIXED),
    (models.SAM(buffer=3, differentiation=0.7, pair_strength=0.2, background=5), MIXED),
    (models.TODAM(features=30, encoding="replacement", continuous=True, decay=0.95), MIXED),
    (models.TODAM(features=30, encoding="all-or-none"), MIXED),
    (models.MatrixModel(features=200, active=4), MIXED),
    (models.CHARM(features=20, background=10), MIXED),
    (models.REM(noise=0.5, background=10, recall=0.3), PLAIN),
    (models.McClellandChappell(noise=0.5), PLAIN),
    (models.SAM(repeats="separate", differentiation=0.5), MIXED),
]


@pytest.mark.parametrize(
    ("model", "task"),
    QUICK + [pytest.param(*case, marks=pytest.mark.slow) for case in SLOW],
    ids=lambda x: type(x).__name__,
)
def test_likelihood_and_simulator_match_numpy(model, task, x64):
    model, rng = model.replace(**model.smoothing(task)), np.random.default_rng(0)
    pilot = np.hstack(process_evidence(rng, 200, model, task.study))
    model = model.replace(criteria=np.quantile(pilot[pilot < np.inf], [0.05, 0.3, 0.5, 0.7, 0.95]))
    expected, errors = process_rating_rates(rng, 150_000, model, task.study)
    assert numerical_excess(np.asarray(task.probabilities(model)), expected, errors) <= 1
    drawn, drawn_errors = simulated_rates(Design.of(task), model, 150_000, 0)
    assert (abs(drawn - expected) <= 4.5 * np.hypot(errors, drawn_errors) + 2e-5).all()


def yes_rates(model, task):
    return np.asarray(task.probabilities(model))[:, 1]


def test_rem_gives_a_peers_odds(reference, x64):
    for row in pd.read_csv(reference / "reference/rem_odds_reference.csv").itertuples():
        probe, *traces = (list(map(int, text.split())) for text in row[1:4])
        odds = models.REM(base_rate=row.g, copy_accuracy=row.c).odds(probe, traces)
        assert odds == pytest.approx(row.odds, rel=1e-12)


@pytest.mark.slow
def test_rem_gives_a_peers_rates(reference, x64):
    for row in pd.read_csv(reference / "reference/rem_rates_reference.csv").itertuples():
        model = models.REM(
            features=row.n_features, base_rate=row.g, copy_accuracy=row.c, storage_rate=row.u,
            attempts=row.storage_attempts, criteria=[0.0],
        )  # fmt: skip
        task, peer = Recognition(row.list_length, 2), np.array([row.hit_rate, row.false_alarm_rate])
        drawn, errors = simulated_rates(Design.of(task), model, 50_000 * row.list_length, 0)
        error = errors[:, 1] * (1 + 50_000 / row.n_subjects) ** 0.5
        assert (abs(drawn[:, 1] - peer) < 3.5 * error).all()
        assert (abs(yes_rates(model, task) - peer) < 3.5 * error + 0.001).all()


@pytest.mark.parametrize("sampled", [40, 60])
def test_attention_likelihood_is_binomial(sampled, x64):
    p = 0.1 + 0.9 * sampled / 1000
    least = sampled * np.log(0.9 / (1 - p)) / np.log(9 * p / (1 - p))
    model = models.AttentionLikelihood(attention=sampled, criteria=[0.0])
    expected = binom.sf(least, sampled, [p, 0.1])
    np.testing.assert_allclose(yes_rates(model, Recognition(32, 2)), expected, atol=2e-4)


def test_a_long_matched_filter_is_signal_detection(x64):
    model = models.MatchedFilter(fidelity=1, features=400, criteria=[0.5])
    expected = norm.sf(0.5, [1, 0], np.sqrt([99 / 400, 100 / 400]))
    np.testing.assert_allclose(yes_rates(model, Recognition(100, 2)), expected, atol=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        models.MatchedFilter(fidelity=0, criteria=[0.1]),
        models.MatrixModel(learning_rate=0, criteria=[3.33]),
        models.SAM(self_strength=0.075, criteria=[0.62], noise=0.02),
    ],
    ids=lambda x: type(x).__name__,
)
def test_nothing_learned_means_no_discrimination(model, x64):
    hits, false_alarms = yes_rates(model, Recognition(32, 2))
    assert 0.1 < hits == pytest.approx(false_alarms, abs=1e-4)


def test_bcdmem_ignores_the_rest_of_the_list(x64):
    model = models.BCDMEM(criteria=[0.0], noise=0.3)
    crowded = {"tested": Items(8), "others": Items(200, targets=0, repetitions=5)}
    tasks = Recognition(8, 2), Recognition(classes=crowded, ratings=2)
    np.testing.assert_allclose(*(yes_rates(model, task) for task in tasks), atol=1e-6)


@pytest.mark.slow
def test_classes_that_share_a_level_share_its_estimate():
    classes = {
        ("once", "usual"): Items(10),
        ("twice", "usual"): Items(10, repetitions=2),
        ("once", "deep"): Items(10),
    }
    task = Recognition(classes=classes, column=("shown", "encoding"), lists=300)
    truth = jm.Levels("encoding", {"usual": 0.3, "deep": 0.8})
    data = jm.simulate(models.MatchedFilter(fidelity=truth, features=50), task, counts=True)
    fit = jm.fit(models.MatchedFilter(features=50), data, task, vary={"fidelity": "encoding"})
    found = fit.table[["fidelity[usual]", "fidelity[deep]"]].to_numpy()[0]
    np.testing.assert_allclose(found, [0.3, 0.8], atol=0.08)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [n for n, m in models.RECOGNITION.items() if m.likelihood != "exact"]
)
def test_the_default_free_parameter_is_recovered(name):
    model = models.ALL[name]()
    summary = jm.recover(model, Recognition(32, lists=12), replicates=300).summary()
    assert summary.loc[model.sensitivity, "correlation"] > 0.9
    assert 0.83 < summary.loc[model.sensitivity, "coverage"] < 0.97


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:treat this posterior")
@pytest.mark.parametrize("name", ["sam", "rem", "attentionlikelihood"])
def test_a_posterior_finds_the_subjects(name):
    model, task = models.ALL[name](), Recognition(32, lists=12)
    people = jm.Population(sd={model.sensitivity: 0.4, "criteria": 0.2})
    data = jm.simulate(model, task, subjects=12, counts=True, population=people)
    tree = jm.sample(model, data, task, chains=1, warmup=300, draws=300)
    drawn = tree["posterior"][model.sensitivity].to_numpy()[0]
    truth = data.groupby("subject")[f"true_{model.sensitivity}"].first()
    assert (abs(drawn.mean(0) - truth) < 4 * drawn.std(0)).all()
    assert np.corrcoef(drawn.mean(0), truth)[0, 1] > 0.8


def test_a_long_list_with_few_probes_is_batched_to_fit_in_memory():
    task = Recognition(20_000, targets=1)
    assert len(jm.simulate(models.MatchedFilter(), task, subjects=3)) == 6


@pytest.mark.slow
def test_a_table_follows_evidence_that_lies_far_from_the_defaults(x64):
    model = models.SAM(residual=3.0, self_strength=4.0, noise=0.5, criteria=[23.0, 24.0, 26.0])
    task = Recognition(32, 4)
    table = task.accelerated(model, {"self_strength"})
    assert table is not task
    np.testing.assert_allclose(table.given(model), task.probabilities(model), atol=1e-3)


@pytest.mark.parametrize(
    ("build", "task", "cause"),
    [
        (lambda: models.TODAM(encoding="partial"), PLAIN, "encoding must be one of"),
        (lambda: models.TODAM(continuous=True, decay=1), PLAIN, "decay below 1"),
        (lambda: models.REM(base_rate=0.05), PLAIN, "base_rate must be between 0.2 and 0.7"),
        (lambda: models.MatrixModel(features=190), PLAIN, "multiple of active"),
        (lambda: models.SAM(background=-1), PLAIN, "background must be between"),
        (models.REM, Recognition(8, frequency=12.5), "'high' or 'low', got 12.5"),
        (models.REM, Recognition(50_000), "probe-trace pairs, and the limit is"),
        (models.CHARM, Recognition(100_000), "vector elements, and the limit is"),
    ],
)
def test_bad_input_is_named(build, task, cause):
    with pytest.raises(ValueError, match=cause):
        jm.simulate(build(), task)


@given(st.integers(0, 400), st.floats(0, 1))
def test_binomial_draws_have_its_distribution(trials, rate):
    values = np.arange(-1, trials + 1)
    for draw in BINOMIALS:
        drawn = np.asarray(draw(np.uint32([trials, 7]), trials, rate))
        below = (drawn <= values[:, None]).mean(1)
        np.testing.assert_allclose(below, binom.cdf(values, trials, rate), atol=0.015)


def test_normal_draws_are_standard_and_independent():
    drawn = np.asarray(draws.normal(np.uint32([1, 2]), (3, 100_000)))
    assert kstest(drawn.ravel(), "norm").pvalue > 0.001
    np.testing.assert_allclose(np.cov(drawn), np.eye(3), atol=0.02)


@given(st.integers(1, 500), st.integers(0, 9))
def test_a_gauss_rule_sums_polynomials_exactly(count, degree):
    values = np.log(np.arange(count) + 4.0)
    nodes, weights = gauss_rule(values, 5)
    assert weights @ nodes**degree == pytest.approx((values**degree).sum())


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [models.Minerva2(), models.CHARM()], ids=lambda x: type(x).__name__
)
def test_a_table_over_two_rates_is_accurate_between_its_nodes(model, x64):
    task = Recognition(classes={1: Items(16), 3: Items(16, repetitions=3)}, ratings=20)
    name, bound = model.sensitivity, task.bind(model)
    rates = np.random.default_rng(0).uniform(*model.spec(name).plausible, (30, 2))
    points = [bound.replace(**{name: jm.Levels("item_class", {1: a, 3: b})}) for a, b in rates]
    table = task.accelerated(points[0], {name})
    assert table is not task
    read, direct = jax.jit(table.given), jax.jit(task.probabilities)
    assert max(abs(read(point) - direct(point)).max() for point in points) < 0.002
