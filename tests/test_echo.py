"""MINERVA 2's echo content, forgetting, deblurring and schema abstraction."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmem import minerva2

KEY = jax.random.key(0)
SUBJECTS = 3000
deblur = jax.jit(minerva2.deblur, static_argnames="passes")
classify = jax.jit(minerva2.classify)


def plain_content(probe, traces):
    total = np.zeros(len(probe))
    for trace in traces:
        relevant = np.sum((probe != 0) | (trace != 0))
        total += (probe @ trace / max(relevant, 1)) ** 3 * trace
    return total.round(12) / (np.abs(total).max() or 1)


def plain_r(first, second):
    return np.corrcoef(first, second)[0, 1] if np.ptp(first) and np.ptp(second) else 0


def plain_choice(pattern, traces, names):
    retrieved = plain_content(np.r_[0 * names[0], pattern], traces)[: names.shape[1]]
    match = np.array([plain_r(retrieved, name) for name in names])
    best = np.isclose(match, match.max(), rtol=0, atol=1e-9)
    return best / best.sum()


def plain_subject(rng, forgetting):
    """Each result, for one category of each size, in the order of `Abstraction`."""
    names, prototypes = rng.choice([-1, 1], (3, 10)), rng.choice([-1, 1], (3, 13))

    def distorted(pattern, flips):
        return pattern * np.where(rng.permutation(13) < flips, -1, 1)

    studied = [
        [distorted(p, 4) for _ in range(n)] for p, n in zip(prototypes, (3, 6, 9), strict=True)
    ]
    traces = np.array([np.r_[names[c], pattern] for c in range(3) for pattern in studied[c]])
    traces = traces * (rng.random(traces.shape) >= forgetting)
    results = []
    for c, prototype in enumerate(prototypes):
        retrieved = plain_content(np.r_[names[c], 0 * prototype], traces)[10:]
        probes = studied[c][0], prototype, distorted(prototype, 2), distorted(prototype, 4)
        choices = [plain_choice(probe, traces, names)[c] for probe in probes]
        results.append([plain_r(retrieved, prototype), *choices])
    return np.transpose(results)


@pytest.fixture(scope="module")
def run():
    """``run(learning_rate, forgetting)`` gives simulated subjects' results, from the same keys."""

    @jax.jit
    def subjects(rate, loss):
        return jax.vmap(
            lambda key: minerva2.schema_abstraction(key, learning_rate=rate, forgetting=loss)
        )(jax.random.split(KEY, SUBJECTS))

    return lambda *rates: jax.tree.map(np.asarray, subjects(*rates))


@given(st.integers(0, 2**32))
def test_echoes_and_choices_match_plain_loops(seed):
    rng = np.random.default_rng(seed)
    traces, probe = rng.integers(-1, 2, (7, 12)), rng.integers(-1, 2, 12)
    names = rng.choice([-1, 1], (3, 5))
    with jax.enable_x64(True), jax.numpy_rank_promotion("raise"):
        echoes, choice = np.asarray(deblur(probe, traces)), classify(probe[5:], traces, names)
    np.testing.assert_allclose(choice, plain_choice(probe[5:], traces, names))
    for echo in echoes:
        probe = plain_content(probe, traces)
        np.testing.assert_allclose(echo, probe, atol=1e-6)


def test_deblurring_sharpens_the_associate_of_the_cue_and_converges():
    traces = np.random.default_rng(0).choice([-1, 1], (20, 40))
    echoes = np.asarray(deblur(traces * (np.arange(40) < 20), traces, passes=300))
    errors = np.abs(echoes - traces).mean((1, 2))
    changes = np.abs(np.diff(echoes, axis=0)).max((1, 2))
    assert errors[3] < errors[0] / 2
    assert (np.sign(echoes[3]) == traces).all()
    assert changes[3] < changes[0] / 4
    assert changes[-1] < 1e-3


@pytest.mark.slow
def test_the_name_retrieves_the_prototype_better_in_larger_categories(run):
    # The long-run means of a separate simulation.
    np.testing.assert_allclose(run(1.0, 0.0).correlation.mean(0), [0.57, 0.72, 0.78], atol=0.015)


@pytest.mark.slow
def test_forgetting_hurts_old_exemplars_more_than_prototypes(run):
    now, later = (np.mean(run(1.0, loss)[1:], axis=(1, 2)) for loss in (0.0, 0.75))
    old, prototype, low, high = now
    assert old > prototype > low > high > 1 / 3
    assert old - later[0] > 1.5 * (prototype - later[1]) > 0


def test_forgetting_is_slower_learning_and_an_empty_memory_guesses(run):
    np.testing.assert_allclose(np.mean(run(0.8, 0.5), 1), np.mean(run(0.4, 0.0), 1), atol=0.04)
    empty = run(1.0, 1.0)
    assert not empty.correlation.any()
    np.testing.assert_allclose(empty[1:], 1 / 3, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("forgetting", [0.0, 0.6])
def test_the_whole_experiment_matches_a_plain_simulation(run, forgetting):
    rng = np.random.default_rng(0)
    plain = np.array([plain_subject(rng, forgetting) for _ in range(SUBJECTS)])
    ours = np.stack(run(1.0, forgetting), axis=1)
    error = np.hypot(plain.std(0), ours.std(0)) / np.sqrt(SUBJECTS)
    assert (np.abs(plain.mean(0) - ours.mean(0)) < 4 * error).all()


def test_forgetting_only_blanks_features_and_compounds_over_cycles():
    signs = np.random.default_rng(0).choice([-1, 1], (4, 20_000))
    traces = np.asarray(jax.jit(minerva2.forget)(KEY, signs, 0.3, np.arange(4)))
    assert ((traces == signs) | (traces == 0)).all()
    np.testing.assert_allclose((traces != 0).mean(1), 0.7 ** np.arange(4), atol=0.012)


def test_a_distortion_flips_exactly_that_many_features_anywhere():
    flipped = np.asarray(minerva2.distort(KEY, np.ones((5000, 13)), 4)) < 0
    assert (flipped.sum(1) == 4).all()
    np.testing.assert_allclose(flipped.mean(0), 4 / 13, atol=0.025)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: minerva2.store(KEY, np.ones(3), 1.5), "learning_rate must be between 0 and 1"),
        (lambda: minerva2.store(KEY, np.ones((2, 3)), [0.5] * 3), "one for each vector"),
        (lambda: minerva2.forget(KEY, np.ones(3), np.nan), "rate must be between 0 and 1"),
        (lambda: minerva2.forget(KEY, np.ones(3), 0.5, -1), "cycles cannot be negative"),
        (lambda: minerva2.deblur(np.ones(3), np.ones((2, 4))), r"got shapes \(3,\) and \(2, 4\)"),
        (lambda: minerva2.deblur(np.ones(3), np.ones((2, 3)), 0), "passes must be between 1"),
        (lambda: minerva2.distort(KEY, np.ones(13), 14), "flipped must be between 0 and 13"),
        (lambda: minerva2.categories(KEY, 3), "sizes must list"),
        (lambda: minerva2.categories(KEY, (3, 0)), "size must be between 1"),
        (lambda: minerva2.classify(np.ones(3), np.ones((2, 3)), np.ones((2, 2))), "as long as"),
        (lambda: minerva2.schema_abstraction(KEY, test_flips=2), "two numbers"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
