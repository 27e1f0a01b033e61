"""The models of free recall, against plain versions and the effects they must and must not give."""

from functools import cache
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxmem as jm
from jaxmem.models import CMR, SAM, MetcalfeMurdock
from jaxmem.tasks import FreeRecall
from tests import recallers

slow = pytest.mark.slow
LISTS = 4000
BLOCKED = [0] * 3 + [1] * 3 + [2] * 3 + [3] * 3
WEAK = {"context_strength": 0.3, "category_strength": 0.6, "residual": 0.1, "increment": 1.0}


@cache
def simulator(task):
    return jax.jit(task.simulate)


def recalled(model, *args, **settings):
    """[lists, outputs]"""
    task = FreeRecall(*args, lists=LISTS, **settings)
    found = np.asarray(simulator(task)(task.bind(model), jax.random.key(0)))
    return found if found.ndim == 2 else found[..., 0]


def curve(sequences):
    return (sequences[..., None] == np.arange(1, sequences.shape[1] + 1)).any(1).mean(0)


def features(sequences):
    """For each list: each word's recall, the first recall, short lags, and the number recalled."""
    places, said = np.arange(1, sequences.shape[1] + 1), sequences > 0
    lags = np.where(said[:, 1:], np.diff(sequences), 0)
    near = [(lags == lag).sum(1) for lag in (-2, -1, 1, 2)]
    each = (sequences[..., None] == places).any(1), sequences[:, :1] == places
    return np.column_stack([*each, *near, said.sum(1), said.sum(1) ** 2])


def assert_alike(sequences, plain, lists=1500):
    rng, others = np.random.default_rng(0), np.zeros((lists, sequences.shape[1]), int)
    for row in others:
        said = plain(rng)
        row[: len(said)] = said
    ours, theirs = features(sequences), features(others)
    error = np.sqrt(np.vstack([ours, theirs]).var(0) * (1 / len(ours) + 1 / lists))
    assert (np.abs(ours.mean(0) - theirs.mean(0)) <= 4 * error).all()


def test_sam_searches_as_described():
    assert_alike(recalled(SAM(), 12, 2), lambda rng: recallers.sam(rng, [2] * 12))


@slow
@pytest.mark.parametrize(
    ("model", "task", "plain"),
    [
        (
            SAM(pair_increment=3, self_increment=0.1, increment=0.2, cue_failures=5, buffer=3),
            {"list_length": 35, "seconds_per_item": 1.3},
            {"e": 0.2, "f": 3, "g": 0.1, "lmax": 5, "r": 3},
        ),
        (
            SAM(pair_strength=0.4, self_strength=0.02, max_failures=8, buffer_output=0.5),
            {"list_length": 12, "seconds_per_item": (1, 3) * 6, "delay": 6},
            {"b": 0.4, "c": 0.02, "kmax": 8, "says": 0.5, "distractors": 3},
        ),
        (SAM(), {"list_length": 12, "cues": (7, 2, 11, 5)}, {"cues": (6, 1, 10, 4)}),
        (
            SAM(max_failures=5),
            {"list_length": 12, "cues": (7, 2, 11)},
            {"cues": (6, 1, 10), "kmax": 5},
        ),
    ],
)
def test_so_it_does_with_other_values_delays_and_cues(model, task, plain):
    seconds = np.broadcast_to(task.get("seconds_per_item", 2), task["list_length"])
    assert_alike(recalled(model, **task), lambda rng: recallers.sam(rng, seconds, **plain), 4000)


@slow
@pytest.mark.parametrize("cues", [None, (2, 0, 3)])
def test_so_it_does_with_categories(cues):
    model = SAM(**WEAK, max_failures=4, cue_failures=4)
    sequences = recalled(model, 12, 1, categories=BLOCKED, category_cues=cues or False)
    values = {"a": 0.3, "b": 0.6, "d": 0.1, "e": 1, "kmax": 4, "lmax": 4, "cues": cues}
    assert_alike(sequences, lambda rng: recallers.sam_categories(rng, BLOCKED, **values), 4000)


def test_metcalfe_murdock_walks_as_described():
    sequences = recalled(MetcalfeMurdock(patience=4), 8, 1, delay=1)
    assert_alike(sequences, lambda rng: recallers.metcalfe_murdock(rng, 8, 1.5, 4, 1.5))


def test_primacy_and_recency_of_which_a_delay_leaves_the_first():
    now, later = curve(recalled(SAM(), 12, 2)), curve(recalled(SAM(), 12, 2, delay=30))
    assert now[0] > now[4:8].mean() + 0.15 < now[-1]
    assert later[0] > later[4:8].mean() + 0.15
    assert later[-1] < later[4:8].mean() + 0.02
    assert curve(recalled(SAM(buffer_output=0), 12, 2))[-1] < now[4:8].mean()


def test_longer_lists_and_quicker_ones_are_recalled_less():
    usual = curve(recalled(SAM(), 12, 2)).mean()
    # Halving a, b and c is exactly halving the time, and needs no further compiling.
    halved = SAM(context_strength=0.05, pair_strength=0.05, self_strength=0.05)
    assert curve(recalled(halved, 12, 2)).mean() < usual - 0.08
    assert curve(recalled(SAM(), 30, 2)).mean() < usual - 0.1


@slow
@pytest.mark.parametrize("model", [SAM(), MetcalfeMurdock(rehearsal_rate=0.7), CMR()])
def test_each_model_loses_its_recency_after_a_delay(model):
    now, later = (curve(recalled(model, 16, 1, delay=delay)) for delay in (0, 200))
    assert now[0] > now[6:10].mean() + 0.02 or isinstance(model, CMR)
    assert now[-1] > now[6:10].mean() + 0.1
    assert later[-1] < later[6:10].mean() + 0.02 < later[0]


@slow
def test_study_time_helps_a_word_and_hurts_the_rest_of_its_list():
    model = SAM(buffer=1, buffer_output=0)
    weak, mixed, strong = (curve(recalled(model, 12, pace)) for pace in (2, (2, 8) * 6, 8))
    assert strong.mean() > weak.mean() + 0.2
    assert mixed[::2].mean() < weak.mean() - 0.01
    assert mixed[1::2].mean() > strong.mean() + 0.01


def test_part_list_cues_hurt_unless_the_context_is_weak():
    def gain(strength):
        model = SAM(context_strength=strength, buffer_output=0)
        return (
            2 * curve(recalled(model, 30, 2, cues=15)).mean() - curve(recalled(model, 30, 2)).mean()
        )

    assert gain(0.1) < -0.012
    assert gain(0.02) > 0.03


@slow
def test_metcalfe_murdock_has_no_use_for_cues():
    plain, cued = (
        curve(recalled(MetcalfeMurdock(), 12, 1, cues=n, delay=20)).mean() for n in (0, 6)
    )
    assert 2 * cued == pytest.approx(plain, abs=0.015)


@slow
def test_category_cues_add_categories_and_set_their_order():
    model = SAM(**WEAK, max_failures=3)
    free, cued = (
        np.r_[-1, BLOCKED][recalled(model, 12, 1, categories=BLOCKED, category_cues=cues)]
        for cues in (False, (3, 2, 1, 0))
    )
    reached = [(x[..., None] == np.arange(4)).any(1).mean() for x in (free, cued)]
    assert reached[1] > reached[0] + 0.1
    assert np.bincount(cued[:, 0] + 1).argmax() == 4


def test_sam_has_contiguity_with_no_forward_bias_and_cmr_has_both():
    for model, least, most in ((SAM(buffer_output=0), 0.85, 1.15), (CMR(), 1.3, 9)):
        sequences = recalled(model, 12, 2)
        lags = np.diff(sequences)[sequences[:, 1:] > 0]
        rates = {lag: (lags == lag).sum() / (12 - abs(lag)) for lag in (-1, 1, 5)}
        assert rates[1] > 1.2 * rates[5]
        assert least < rates[1] / rates[-1] < most


@cache
def cmr_scorer(delay):
    return jax.jit(FreeRecall(6, delay=delay).log_prob)


@given(
    st.permutations(range(1, 7)), st.integers(0, 6), st.integers(0, 2**31), st.sampled_from([0, 3])
)
def test_cmr_is_the_model_that_vectors_give(order, count, seed, delay):
    rng = np.random.default_rng(seed)
    values = {name: rng.uniform(*spec.plausible) for name, spec in CMR.specs().items()}
    with jax.enable_x64(True):
        found = cmr_scorer(delay)(CMR(**values), np.array([order[:count] + [0] * (6 - count)]))
    wanted = recallers.cmr_log_likelihood(SimpleNamespace(**values), 6, order[:count], delay)
    assert float(found) == pytest.approx(wanted, abs=1e-9)


def test_cmr_equals_cymr_on_peers(reference, x64):
    """The expected values are cymr 0.14.3's; `benchmarks.recall` has its settings."""
    data, task = jm.read(reference / "data/free_recall_peers_subset.csv"), FreeRecall(16, lists=28)
    model = CMR(
        encoding_drift=0.5, recall_drift=0.85, start_drift=0.2, item_learning=0.4,
        context_learning=0.8, primacy=1.2, primacy_decay=0.7, temperature=0.4, stop_scale=0.003,
        stop_growth=0.35,
    )  # fmt: skip
    found = jax.jit(jax.vmap(task.log_prob, (None, 0)))(model, jm.responses(data, task)[:3])
    np.testing.assert_allclose(found, [-716.640992, -617.220284, -580.125608], atol=1e-5)


@pytest.mark.parametrize(
    ("responses", "cause"),
    [([2, 2, 0], "twice"), ([0, 1, 0], "after the 0"), ([4, 0, 0], "not from 0 to 3")],
)
def test_an_impossible_sequence_is_refused(responses, cause):
    with pytest.raises(ValueError, match=cause):
        FreeRecall(3).log_prob(CMR(), np.array([responses]))


@slow
def test_under_jit_it_gives_nan():
    assert np.isnan(jax.jit(FreeRecall(3).log_prob)(CMR(), np.array([[2, 2, 0]])))


@slow
@pytest.mark.parametrize("model", [SAM(max_failures=1e7), MetcalfeMurdock(patience=1e7)])
def test_a_search_that_reaches_its_bound_is_reported(model):
    task = FreeRecall(4)
    assert (task.simulate(model, jax.random.key(0)) == -1).all()
    with pytest.raises(ValueError, match="bound of 100,000 steps"):
        jm.simulate(model, task, batch_size=1)


@slow
def test_a_subjects_lists_do_not_depend_on_the_batch():
    task = FreeRecall(8, lists=5, categories=2, category_cues=True)
    few, many = (jm.simulate(SAM(), task, subjects=n, batch_size=n) for n in (2, 60))
    assert few.equals(many[many["subject"] <= 2])


@slow
def test_a_network_comes_close_to_cmrs_exact_likelihood():
    task, held = (
        FreeRecall(8, lists=2000),
        set(CMR.specs()) - {"recall_drift", "temperature", "delay_drift"},
    )
    learned = jm.emulate(CMR(), task, fixed=held, lists=100_000, black_box=True)
    data = jm.simulate(CMR(recall_drift=0.7, temperature=0.5), task)
    exact, fitted = (jm.fit(model, data, task, fixed=held) for model in (CMR(), learned))
    assert (exact.likelihood, fitted.likelihood) == ("exact", "learned")
    assert 0 < exact.total["loglik"] - fitted.total["loglik"] < 0.01 * exact.total["trials"]
    for name in ("recall_drift", "temperature"):
        assert fitted.table[name][0] == pytest.approx(exact.table[name][0], abs=0.03)


@slow
@pytest.mark.parametrize("model", [SAM(), MetcalfeMurdock(), CMR()], ids=lambda m: type(m).__name__)
def test_intervals_cover(model):
    summary = jm.recover(model, FreeRecall(10, lists=60), replicates=100).summary()
    assert summary["coverage"].between(0.78, 1).all()
    assert summary["coverage"].mean() == pytest.approx(0.9, abs=0.06)
