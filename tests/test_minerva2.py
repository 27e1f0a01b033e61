import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import jaxmem as jm
from jaxmem.models import Minerva2
from jaxmem.tasks import Items, Recognition
from tests.oracles import numerical_excess, process_rating_rates


def probabilities(model, task):
    return jm.predict(model, task)["probability"].to_numpy().reshape(-1, task.ratings)


@pytest.mark.slow
def test_means_match_a_peers_frequency_simulation(reference, x64):
    peer = pd.read_csv(reference / "reference/minerva2_frequency_reference.csv")
    peer = peer.query("n_features == 20 and L == 0.5").set_index("frequency").loc[range(6)]
    study, model = jm.tasks.frequency_judgement(items=4, most=5).study, Minerva2()
    x = np.linspace(-2, 6, 8001)
    mass = np.diff(model.evidence_cdf(jnp.tile(x, (6, 1)), study))
    middles = x[1:] - 0.0005
    mean = mass @ middles
    keys = jax.random.split(jax.random.key(0), 40_000)
    drawn = jax.vmap(lambda key: model.evidence(key, study))(keys).reshape(-1, 6, 4).mean((0, 2))
    for ours in (mean, np.asarray(drawn)):
        assert (abs(ours - peer["mean_intensity"]) < 3 * peer["se_mean"]).all()
    np.testing.assert_allclose((mass @ middles**2 - mean**2) ** 0.5, peer["sd_intensity"], 0.03)


def test_one_perfect_trace_has_a_closed_form():
    model = Minerva2(learning_rate=1, features=3, zero_rate=0, noise=0.1, criteria=[0.0, 0.9])
    below = probabilities(model, Recognition(1, ratings=3)).cumsum(1)[:, :2]
    # A lure agrees on 0 to 3 features.
    lure = norm.cdf(np.c_[[0.0, 0.9]], np.array([-1, -1 / 27, 1 / 27, 1]), 0.1) @ [1, 3, 3, 1] / 8
    np.testing.assert_allclose(below, [norm.cdf([0.0, 0.9], 1, 0.1), lure], atol=1e-3)


def test_nothing_stored_means_no_discrimination(task):
    np.testing.assert_allclose(*probabilities(Minerva2(learning_rate=0, noise=0.05), task), 1e-6)


def test_study_time_helps_and_word_frequency_does_not():
    classes = {
        "common": Items(12, frequency="high"),
        "rare": Items(12, frequency="low"),
        "long": Items(12, seconds=2),
    }
    yes = probabilities(Minerva2(), Recognition(classes=classes, ratings=2))[:, 1].reshape(3, 2)
    np.testing.assert_allclose(yes[0], yes[1], atol=1e-9)
    assert yes[2, 0] > yes[0, 0] + 0.1
    assert yes[2, 1] == pytest.approx(yes[0, 1])


@pytest.mark.slow
def test_single_precision_agrees_with_double(task):
    model = task.bind(Minerva2())
    responses = task.simulate(model, jax.random.key(0))
    both = jax.jit(
        jax.value_and_grad(lambda x: task.log_prob(model.replace(learning_rate=x), responses))
    )
    single = both(0.4)
    assert single[0].dtype == jnp.float32
    with jax.enable_x64(True):
        np.testing.assert_allclose(single, both(0.4), rtol=1e-3)


def test_the_table_that_fits_read_matches_the_transform(task, x64):
    model = task.bind(Minerva2())
    table = task.accelerated(model, {"learning_rate"})
    assert table is not task
    direct, read = jax.jit(task.probabilities), jax.jit(table.given)
    for rate in np.linspace(0.03, 1, 23):
        point = model.replace(learning_rate=rate)
        np.testing.assert_allclose(read(point), direct(point), atol=5e-4)


def test_predict_runs_a_lattice_without_noise():
    model = Minerva2(learning_rate=1, features=3, zero_rate=0, criteria=[1 / 27])
    table = jm.predict(model, Recognition(1, ratings=2, lists=64))
    assert table.attrs["likelihood"] == "simulated"
    np.testing.assert_allclose(table["probability"], [0, 1, 7 / 8, 1 / 8], atol=1e-3)


@pytest.mark.parametrize("rate", [0, 0.01, 0.05, 0.1])
def test_predictions_hold_where_most_traces_are_empty(rate, task):
    criteria = np.array([-0.01, -0.001, 0, 0.001, 0.01]) * 1.0001
    model = Minerva2(learning_rate=rate, criteria=criteria)
    expected = process_rating_rates(np.random.default_rng(0), 300_000, model, task.study)
    assert numerical_excess(probabilities(model, task), *expected) <= 1


@pytest.mark.slow
def test_fitting_a_lattice_adds_noise_and_says_so():
    model, task = Minerva2(features=10, zero_rate=0), Recognition(4, lists=200)
    fit = jm.fit(model, jm.simulate(model, task, counts=True), task)
    assert "noise is set to" in fit.notes[0]
    assert fit.model.noise[0] == fit.table["noise"][0] > 0
    assert fit.table["learning_rate"][0] == pytest.approx(0.5, abs=0.08)


@pytest.mark.slow
def test_forgetting_before_a_test_is_weaker_learning():
    task, forgetful = jm.tasks.Recognition(32), Minerva2(learning_rate=0.8, forgetting=0.5)
    weak = jm.simulate(Minerva2(learning_rate=0.4), task, subjects=5)
    assert jm.simulate(forgetful, task, subjects=5).equals(weak)
