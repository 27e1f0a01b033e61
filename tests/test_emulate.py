import pickle

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxmem as jm
from jaxmem import models, tasks
from jaxmem.inference.preparation import Workshop
from jaxmem.ops.interpolation import through
from jaxmem.ops.splines import fit_spline, spline
from jaxmem.simulation.prediction import simulated_rates
from jaxmem.tasks import ContinuousRecognition, ForcedChoice, PairRecognition, Recognition
from jaxmem.tasks.design import Design

PAIRS = PairRecognition(16, lists=8, repetitions=2)


@pytest.fixture(scope="module")
def learned():
    return jm.emulate(models.Minerva2(), PAIRS, lists=100_000)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "free"),
    [(models.TODAM(features=30), None), (models.REM(recall=0.2), ["copy_accuracy", "recall"])],
)
def test_it_learns_what_the_transform_gives(model, free, x64):
    task = Recognition(16)
    emulated, slope = jm.emulate(model, task, free=free), jax.jit(jax.jacfwd(task.probabilities))
    assert (task.likelihood(model), task.likelihood(emulated)) == ("numerical", "learned")
    for value in np.linspace(*model.spec(model.sensitivity).plausible, 3):
        ours = emulated.replace(**{model.sensitivity: value})
        both = ours, ours.replace(emulators=())
        np.testing.assert_allclose(*map(task.probabilities, both), atol=0.004)
        slopes = [getattr(slope(own), model.sensitivity) for own in both]
        assert np.abs(np.subtract(*slopes)).max() < 0.15 * np.abs(slopes[1]).max()


def test_it_predicts_fresh_simulations_within_its_stated_error(learned):
    model = pickle.loads(pickle.dumps(learned)).replace(learning_rate=0.37)
    rates, errors = simulated_rates(Design.of(PAIRS), model, 300_000, 5)
    table = jm.predict(model, PAIRS)
    assert table.attrs["likelihood"] == "learned"
    assert 0 < model.emulators[0].error < 0.025
    assert (abs(table["probability"] - rates.ravel()) < 0.006 + 3 * errors.ravel()).all()


def test_it_is_differentiable_and_never_extrapolates(learned):
    responses = PAIRS.simulate(learned, jax.random.key(0))
    slope = jax.jit(jax.value_and_grad(lambda m: PAIRS.log_prob(m, responses)))
    low, high = (slope(learned.replace(learning_rate=x))[1].learning_rate for x in (0.35, 0.65))
    assert low > 0 > high
    for other in (learned.replace(learning_rate=0.001), learned.replace(features=21)):
        with pytest.raises(ValueError, match="has none that covers these values"):
            PAIRS.log_prob(other, responses)
    assert np.isnan(slope(learned.replace(learning_rate=0.001))[0])
    with pytest.raises(ValueError, match=r"jm.emulate\(model, task\)"):
        PAIRS.log_prob(models.Minerva2(), responses)


@pytest.mark.slow
def test_a_fit_says_that_it_is_learned(learned):
    data = jm.simulate(learned, PAIRS, subjects=30, counts=True, population=jm.Population())
    fit = jm.fit(learned, data, PAIRS)
    errors = (
        fit.table["learning_rate"] - data.groupby("subject")["true_learning_rate"].first().values
    )
    assert 0.6 < (errors / fit.table["learning_rate_se"]).std() < 1.4
    assert fit.likelihood == "learned"
    assert "held-out error" in repr(fit)
    np.testing.assert_allclose(
        jm.predict(fit.model, PAIRS)["probability"], fit.predict()["probability"], atol=1e-9
    )


@pytest.mark.slow
def test_a_change_to_a_held_value_is_not_ignored():
    model = jm.emulate(models.REM(), PAIRS, lists=20_000).replace(copy_accuracy=0.5)
    with pytest.raises(ValueError, match="has none that covers these values"):
        PAIRS.probabilities(model)
    assert np.isnan(jax.jit(PAIRS.probabilities)(model)).all()
    assert jm.predict(model, PAIRS).attrs["likelihood"] == "simulated"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "task"),
    [
        (models.SAM(), ForcedChoice(32, lists=12)),
        (
            models.MatrixModel(),
            PairRecognition(18, lists=16, intact=6, rearranged=6, mixed=6, new=6),
        ),
        (models.Minerva2(), tasks.category_length(lists=12)),
        (models.TODAM(features=50), ContinuousRecognition([0, 16], 8, lists=20)),
    ],
    ids=lambda x: type(x).__name__,
)
def test_intervals_cover(model, task):
    study = jm.recover(model, task, replicates=300)
    assert study.likelihood == "learned"
    assert study.summary()["coverage"].between(0.82, 0.97).all()


def test_the_disk_keeps_each_models_own_result(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXMEM_CACHE_DIR", str(tmp_path / "cache"))
    built = iter(range(9))

    def stored(model, key=(), probe=None):
        return int(Workshop().stored(model, key, lambda: {"n": np.array(next(built))}, probe)["n"])

    plain, near = models.REM(), models.REM(copy_accuracy=0.7 + 1e-9)
    found = [stored(plain), stored(near), stored(models.REM(features=21)), stored(plain, ("b",))]
    assert [*found, stored(plain), stored(near)] == [0, 1, 2, 3, 0, 1]
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:40])
    assert [stored(plain), stored(plain)] == [4, 4]

    class Mine(models.REM):
        pass

    def draw(scale):
        return lambda key: scale * jax.random.normal(key)

    assert [stored(Mine(), probe=draw(scale)) for scale in (1.0, 1.0, 1.001)] == [5, 5, 6]


@given(st.floats(0, 1), st.floats(0, 1))
def test_a_spline_reproduces_a_cubic(x, y):
    def cubic(x, y):
        return 1 + x**3 - 2 * x * y**2

    coefficients = fit_spline(cubic(*np.ogrid[0:1:9j, 0:1:9j]), 2, 6)
    assert spline(coefficients, np.float32([x, y])) == pytest.approx(cubic(x, y), abs=1e-5)


@given(st.lists(st.floats(1e-3, 10), min_size=8, max_size=8))
def test_a_curve_through_quantiles_never_falls(gaps):
    knots, levels = np.cumsum(gaps), np.linspace(-2, 2, 8)
    with jax.enable_x64(True):
        curve = np.asarray(through(knots, levels, np.r_[knots, np.linspace(-1, 81, 500)]))
    np.testing.assert_allclose(curve[:8], levels, atol=1e-9)
    assert (np.diff(curve[8:]) > 0).all()


@pytest.mark.slow
def test_pairs_are_learned_where_no_table_serves():
    task, model = PairRecognition(12, lists=50), models.SAM()
    data = jm.simulate(model, task, counts=True)
    assert jm.fit(model, data, task).likelihood == "numerical"
    three = jm.fit(model, data, task, free=["association", "variability"])
    assert three.likelihood == task.likelihood(three.model) == "learned"


@pytest.mark.slow
def test_emulators_add_up_and_take_levels_in_any_order():
    task = PairRecognition(classes={"a": tasks.Pairs(4), "b": tasks.Pairs(4)}, column="set")
    model = jm.emulate(models.REM(), task, vary={"storage_rate": "set"}, lists=1)
    rates = {"a": 0.03, "b": 0.08}
    one, other = (
        task.probabilities(model.replace(storage_rate=jm.Levels("set", dict(items))))
        for items in (rates.items(), reversed(rates.items()))
    )
    np.testing.assert_array_equal(one, other)
    with pytest.raises(ValueError, match="recall cannot vary by 'set'"):
        task.probabilities(model.replace(recall=jm.Levels("set", rates)))
    choices = [ForcedChoice(length) for length in (4, 8)]
    model = models.REM()
    for choice in choices:
        model = jm.emulate(model, choice, fixed="storage_rate", lists=20_000)
    short, long = (choice.probabilities(model)[0, 1] for choice in choices)
    assert 1 > short > long > 0.8
