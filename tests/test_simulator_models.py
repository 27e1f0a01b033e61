import os

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

import jaxmem as jm
from jaxmem.core import POSITIVE, REAL, UNIT
from jaxmem.inference.preparation import Workshop
from jaxmem.models import REM, Minerva2
from jaxmem.tasks import Recognition, ResponseSequence

slow = pytest.mark.slow
YES_NO = Recognition(20, 2, lists=4)
GOOD = [1] * 8 + [2] * 8
REVERSAL = ResponseSequence(16, lists=6, stimuli={"good": GOOD})
MOOD = 0.5


class Moody(jm.Simulator):
    """Signal detection in which each list has a mood that moves all its evidence."""

    mu: float = jm.param(1.0, REAL, plausible=(0.5, 2), prior=jm.Prior(sd=0.4, spread=0.3))
    bias: float = jm.param(0.5, REAL, plausible=(0, 1), prior=jm.Prior(sd=0.3, spread=0.2))

    def respond(self, task, key):
        old = task.one_list()["status"] == "old"
        noise = jax.random.normal(key, (len(old) + 1,))
        return 1 + (self.mu * old + noise[1:] + MOOD * noise[0] > self.bias)


class PlainMoody(jm.NumPySimulator, Moody):
    def run(self, task, rng):
        old = task.one_list()["status"] == "old"
        return 1 + (rng.normal(self.mu * old + MOOD * rng.normal()) > self.bias)


class Learner(jm.Simulator):
    """The delta rule, choosing between two options of which the ``good`` one pays."""

    rate: float = jm.param(0.3, UNIT, plausible=(0.15, 0.6))
    gain: float = jm.param(3.0, POSITIVE, plausible=(2, 5), prior=jm.Prior(sd=0.4, spread=0.3))

    def respond(self, task, key):
        def step(values, trial):
            key, good = trial
            chance = jax.nn.sigmoid(self.gain * (values[1] - values[0]))
            choice = jax.random.bernoulli(key, chance).astype(int)
            error = (choice + 1 == good) - values[choice]
            return values.at[choice].add(self.rate * error), choice + 1

        trials = jax.random.split(key, task.length), task.one_list()["good"]
        return jax.lax.scan(step, jnp.zeros(2), trials)[1]


def learner_loglik(responses, rate, gain):
    total = 0
    for choices in np.asarray(responses) - 1:
        values = np.zeros(2)
        for choice, good in zip(choices, GOOD, strict=True):
            total += np.log(expit(gain * (values[choice] - values[1 - choice])))
            values[choice] += rate * ((choice + 1 == good) - values[choice])
    return total


def said_old(mu, bias):
    return norm.cdf((np.array([mu, 0]) - bias) / np.hypot(1, MOOD))


@pytest.fixture(scope="module")
def moody():
    return jm.emulate(Moody(), YES_NO, lists=40_000)


def test_a_network_learns_a_closed_form_and_keeps_to_its_range(moody):
    assert moody.emulators[0].error < 0.03
    read = jax.jit(YES_NO.probabilities)
    for mu, bias in ((0.6, 0.1), (1.5, 0.9)):
        found = read(moody.replace(mu=mu, bias=bias))[:, 1]
        np.testing.assert_allclose(found, said_old(mu, bias), atol=0.01)
    assert np.isnan(read(moody.replace(mu=9.0))).all()
    for other in (moody.replace(mu=9.0), Moody()):
        with pytest.raises(ValueError, match="has none that covers these values"):
            YES_NO.probabilities(other)


def test_intervals_from_a_network_allow_for_the_lists_mood(moody):
    study = jm.recover(moody, YES_NO, replicates=500)
    assert study.likelihood == "learned"
    assert "held-out error" in study.notes[0]
    assert study.summary()["coverage"].between(0.84, 0.96).all()


@slow
def test_a_simulator_in_numpy_is_seeded_and_faithful():
    first, second = (jm.simulate(PlainMoody(), YES_NO, subjects=300, batch_size=n) for n in (7, 50))
    assert first.equals(second)
    rates = first.groupby("status", sort=False)["rating"].mean() - 1
    np.testing.assert_allclose(rates, said_old(1, 0.5), atol=0.02)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: x - 1, "from 1 to 2"),
        (lambda x: x / 1.5, "whole"),
        (lambda x: x[1:], "40 trials"),
    ],
)
def test_a_simulators_bad_responses_are_named(change, cause):
    class Broken(Moody):
        def respond(self, task, key):
            return change(super().respond(task, key))

    with pytest.raises(ValueError, match=cause):
        jm.simulate(Broken(), YES_NO, counts=True)


def test_a_broken_sequence_is_refused():
    data = jm.simulate(Learner(), REVERSAL, subjects=2)
    with pytest.raises(ValueError, match="trial 3 of list 1 is missing for 1"):
        jm.fit(Learner(), data.drop(index=2), REVERSAL)
    with pytest.raises(ValueError, match="several responses to one trial"):
        jm.fit(Learner(), data, REVERSAL, by=None)
    with pytest.raises(ValueError, match="but the task has only"):
        jm.fit(Learner(), data.assign(good=1), REVERSAL)


@pytest.mark.parametrize("moment", ["savez", "replace"])
def test_an_interrupted_write_leaves_no_entry(moment, tmp_path, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setenv("JAXMEM_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(np if moment == "savez" else os, moment, interrupt)
    with pytest.raises(KeyboardInterrupt):
        Workshop().stored(REM(), (), lambda: {"n": np.ones(3)})
    assert not list(tmp_path.iterdir())


@slow
def test_the_disk_follows_the_code_and_the_design(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXMEM_CACHE_DIR", str(tmp_path))

    def entries(task, mood):
        class Mine(Moody):
            pass

        monkeypatch.setitem(globals(), "MOOD", mood)
        jm.emulate(Mine(), task, lists=100)
        return len(list(tmp_path.iterdir()))

    cases = (YES_NO, 0.5), (YES_NO, 0.5), (YES_NO, 0.5000001), (Recognition(21, 2, 4), 0.5)
    assert [entries(*case) for case in cases] == [1, 1, 2, 3]
    rates = []
    for mood in (0, 3):
        monkeypatch.setitem(globals(), "MOOD", mood)
        rates.append(YES_NO.probabilities(jm.emulate(Moody(), YES_NO, lists=8000))[1, 1])
    assert rates == pytest.approx(norm.cdf(-0.5 / np.hypot(1, [0, 3])), abs=0.04)
    jax.clear_caches()


@slow
@pytest.mark.filterwarnings("ignore:treat this posterior")
def test_a_learned_sequence_likelihood_matches_the_exact_one():
    model = jm.emulate(Learner(), REVERSAL, lists=200_000)
    for seed, (rate, gain) in enumerate([(0.3, 3), (0.15, 4), (0.6, 2)]):
        responses = REVERSAL.simulate(model, jax.random.key(seed))
        found = REVERSAL.log_prob(model.replace(rate=rate, gain=gain), responses)
        assert found == pytest.approx(learner_loglik(responses, rate, gain), abs=0.5)
    assert (
        jm.recover(model, REVERSAL, replicates=300).summary()["coverage"].between(0.82, 0.97).all()
    )
    data = jm.simulate(model, REVERSAL, subjects=6)
    tree = jm.sample(model, data, REVERSAL, chains=2, warmup=150, draws=200)
    assert tree["posterior"]["rate_median"].mean() == pytest.approx(0.3, abs=0.1)
    assert tree["log_likelihood"]["count"].shape == (2, 200, len(data))


@slow
def test_a_process_model_falls_back_on_a_network_where_no_spline_can_serve():
    task = jm.tasks.PairRecognition(8, ratings=2, lists=8)
    model = jm.emulate(jm.models.MatrixModel(noise=0.1), task, free="noise", lists=150_000)
    assert "network" in repr(model.emulators[0])
    simulated = jm.predict(model.replace(emulators=()), task)["probability"]
    np.testing.assert_allclose(jm.predict(model, task)["probability"], simulated, atol=0.015)


@slow
def test_minerva_as_a_black_box_gives_its_own_posterior(task):
    data = jm.simulate(Minerva2(), task, subjects=40, counts=True, population=jm.Population())
    models = Minerva2(), jm.emulate(Minerva2(), task, black_box=True)
    known, learned = (jm.sample(model, data, task)["posterior"].dataset for model in models)
    steps = "chain", "draw"
    gaps = abs(learned.mean(steps) - known.mean(steps)) / known.std(steps)
    assert max(gap.max() for gap in gaps.values()) < 0.25
