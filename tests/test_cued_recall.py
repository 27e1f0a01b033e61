"""The models of a pair's recall, against their processes, closed forms and known effects."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxmem as jm
from jaxmem import models
from jaxmem.models import ACTE, ACTR, SAM, ACTStar, ContextFluctuation, RationalMemory
from jaxmem.tasks import (
    CuedPairs,
    CuedRecall,
    Fan,
    Interference,
    PairedAssociates,
    Retention,
    Spacing,
)
from tests import recallers

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("x64")
TRIALS = 200_000


def right(model, task):
    return np.asarray(jax.jit(task.probabilities)(model))[:, 1]


def both(model, task):
    """The chances of the first list's response and of the second's, [2, rows]."""
    table = np.asarray(jax.jit(task.probabilities)(model)).reshape(-1, 2, 2)
    return table[:, 1].sum(1), table[..., 1].sum(1)


def latency(model, task):
    return np.asarray(jax.jit(task.mean_measure)(model))


@pytest.mark.parametrize(
    ("settings", "link", "others"),
    [
        ({}, 0.4, [0.2] + [0.02] * 10),
        ({"relation": "related"}, 0.7, [0.2] + [0.02] * 10),
        ({"relation": "crossed"}, 0.4, [0.2, 0.3] + [0.02] * 9),
        ({"cue": "semantic"}, 0.3, [0.02] * 11),
        ({"context": "changed"}, 0.4, [0.2] + [0.02] * 10),
    ],
)
def test_sams_formula_is_what_sampling_and_recovery_give(settings, link, others):
    rng, task = np.random.default_rng(0), CuedRecall(6, seconds=2, latency=True, **settings)
    context, model = 0.1 if "context" in settings else 0.2, SAM(extra_list=0.05)
    weights = np.r_[context * np.r_[link, others], 0.05]
    found = rng.choice(len(weights), (TRIALS, 3), p=weights / weights.sum()) == 0
    said = found.any(1) & (rng.random(TRIALS) < 1 - np.exp(-context - link))
    assert right(model, task) == pytest.approx(said.mean(), abs=0.004)
    assert latency(model, task) == pytest.approx(
        0.8 + 0.5 * (found.argmax(1)[said] + 1).mean(), abs=0.01
    )


def test_strong_pairs_and_more_pairs_hurt_cued_recall_in_sam():
    def mixed(count, repetitions):
        return right(
            SAM(),
            CuedRecall(classes={0: CuedPairs(8), 1: CuedPairs(count, repetitions=repetitions)}),
        )

    (usual, _), (beside_strong, strong), (in_long, _) = mixed(8, 1), mixed(8, 4), mixed(24, 1)
    assert strong > usual > max(beside_strong, in_long)


def test_the_spacing_curve_rises_and_falls_as_the_equations_give():
    found = right(ContextFluctuation(), Spacing(intervals=(32, 2))).reshape(6, 2).T
    np.testing.assert_allclose(found[0], [0.340, 0.393, 0.485, 0.525, 0.521, 0.504], atol=6e-4)
    np.testing.assert_allclose(found[1], [0.870, 0.878, 0.896, 0.907, 0.907, 0.902], atol=6e-4)
    once = right(ContextFluctuation(version="spacing"), Retention([32]))
    assert once == pytest.approx(found[0, 0])


def test_spacing_does_nothing_for_two_different_pairs_or_in_act_r():
    """Ross and Landauer's null."""
    different = right(ContextFluctuation(), Spacing(intervals=200, different=True))
    assert np.ptp(different) < 1e-4
    assert np.ptp(right(ContextFluctuation(), Spacing(intervals=200))) > 0.1
    assert (np.diff(right(ACTR(), Spacing(intervals=32))) < 0).all()


@slow
def test_three_presentations_branch_as_a_simulation_does():
    rng, held = np.random.default_rng(0), np.exp(-0.3 * 4)
    active = stored = np.full(TRIALS, 0.75)
    strength = np.full(TRIALS, 0.7)

    def faded(time):
        return 0.3 * stored + (active - 0.3 * stored) * np.exp(-0.09 * time)

    for _ in range(2):
        active, gone = faded(4), rng.random(TRIALS) > held
        known = rng.random(TRIALS) < 1 - np.exp(-0.3 * (5 * active + strength))
        active, stored, strength = (
            np.where(gone & ~known, 0, x) for x in (active, stored, strength)
        )
        gain = gone * 0.75 * (1 - active)
        active, stored, strength = active + gain, stored + gain, strength + 0.7 * gone
    context = 5 * faded(30)
    found = (1 - (3 / (context * strength + 3)) ** 3) * -np.expm1(-0.5 * (context + strength))
    task = Spacing(4, 30, presentations=3)
    assert right(ContextFluctuation(), task) == pytest.approx(found.mean(), abs=0.002)


def test_interference_works_both_ways_and_the_first_list_recovers():
    model, delays = ContextFluctuation(), (0, 100, 5000)
    first, second = (x.reshape(2, 3) for x in both(model, Interference(delay=delays)))
    alone = both(model, Interference(paradigm="A-C", ab_presentations=0, delay=delays))[1]
    rested = both(model, Interference(paradigm="A-C", ac_presentations=(0, 3)))[0]
    assert (first[0] < first[1]).all()
    assert rested[1] < rested[0] - 0.05
    proactive = 1 - second[0] / alone
    assert 0 < proactive[0] < proactive[2]
    assert (np.diff(first[0] / second[0]) > 0).all()
    still = both(model.replace(fluctuation_rate=1e-12), Interference(delay=delays))[0]
    assert np.ptp(still[:3]) < 1e-6


def test_with_little_else_to_compete_the_first_list_recovers_outright():
    model = ContextFluctuation(extra_list=0.01, recovery=5)
    first = both(model, Interference(paradigm="A-C", ac_presentations=20, delay=(0, 2000)))[0]
    assert first[1] > first[0] + 0.01


@pytest.mark.parametrize("model", [SAM(), ACTE(), ACTStar(), ACTR(), RationalMemory()], ids=type)
def test_a_shared_cue_interferes_more(model):
    for shared, separate in both(model, Interference()):
        assert shared < separate


def test_atkinson_shiffrin_is_what_its_buffer_gives():
    rng, lags = np.random.default_rng(0), np.array([1, 3, 10])
    stay = (rng.random(TRIALS) < 0.39) * rng.geometric(0.39 / 2, TRIALS)
    stored = 1 - np.exp(-0.4 * stay * 0.93 ** np.maximum(lags[:, None] - stay, 0))
    wanted = 1 / 26 + 25 / 26 * np.where(stay > lags[:, None], 1, stored).mean(1)
    model, task = models.AtkinsonShiffrin(entry_rate=0.39), Retention(lags, alternatives=26)
    np.testing.assert_allclose(right(model, task), wanted, atol=0.004)
    with pytest.raises(ValueError, match="whole number of trials"):
        right(model, Retention([1.5]))


def test_one_element_learning_is_all_or_none():
    task, c = PairedAssociates(10_000, 30, alternatives=2), 0.344
    errors = (
        np.asarray(jax.jit(task.simulate)(models.OneElement(learning_rate=c), jax.random.key(0)))
        == 1
    )
    assert errors.sum(1).mean() == pytest.approx(0.5 / c, abs=0.05)
    before_last = np.cumsum(errors[:, ::-1], 1)[:, ::-1] - errors > 0
    np.testing.assert_allclose(
        [errors[before_last[:, n], n].mean() for n in range(4)], 0.5, atol=0.04
    )


def test_its_likelihood_is_that_of_whole_sequences():
    c, task = 0.3, PairedAssociates(2, 3, alternatives=2)
    found = jax.jit(task.log_prob)(
        models.OneElement(learning_rate=c), np.array([[2, 1, 2], [1, 2, 2]])
    )
    late, early = (1 - c) * (c + (1 - c) / 2) / 4, (c + (1 - c) * (c + (1 - c) / 2) / 2) / 2
    assert found == pytest.approx(np.log(late * early))


def test_act_r_equals_pyactup(reference):
    for row in pd.read_csv(reference / "reference/actr_baselevel_reference.csv").itertuples():
        ages = row.test_time - np.array(row.presentation_times.split(), float)
        assert ACTR(decay=row.decay).base_level(ages) == pytest.approx(
            row.base_level_activation, abs=1e-12
        )


@pytest.mark.parametrize("threshold", [-6, -1, 0.5])
def test_act_r_retrieves_as_its_noisy_process_does(threshold):
    activation = -0.5 * np.log(9) + np.random.default_rng(0).logistic(0, 0.3, 10 * TRIALS)
    model, task = ACTR(threshold=threshold, noise=0.3), Retention([9], latency=True)
    times = 0.5 * np.exp(-activation[activation > threshold])
    assert right(model, task) == pytest.approx(len(times) / len(activation), abs=0.001)
    assert latency(model, task) == pytest.approx(0.8 + times.mean(), abs=0.004)


@pytest.mark.parametrize("model", [ACTE(), ACTStar(), ACTR(), RationalMemory()], ids=type)
def test_the_fan_effect(model):
    times = latency(model, Fan()).reshape(2, 3, 3)
    assert (np.diff(times, axis=1) > 0).all()
    assert (np.diff(times, axis=2) > 0).all()
    assert times[1].mean() > times[0].mean()


def test_acte_is_a_race_against_a_cutoff():
    rng, model = np.random.default_rng(0), ACTE(link_time=0.5, prior_strength=3, cutoff=2)
    times = rng.exponential(0.5 * (2 + 3) / 2, TRIALS)
    task = PairedAssociates(trials=3, latency=True)
    assert right(model, task)[2] == pytest.approx((times < 2).mean(), abs=0.004)
    assert latency(model, task)[2] == pytest.approx(0.8 + times[times < 2].mean(), abs=0.005)
    first = rng.exponential(0.5 * (np.array([2, 3]) + 3), (TRIALS, 2))
    assert latency(model, Fan([2], [3])) == pytest.approx(
        0.8 + np.r_[first.min(1).mean(), first.mean()], abs=0.02
    )


def test_act_star_is_at_rest_in_its_network():
    """Nodes: two cues, the fact, and for each further trace itself and its other concept."""
    further = [(0, 1.0), (1, 1.0), (1, 1.0), (0, 0.3), (1, 0.3)]
    size = 3 + 2 * len(further)
    linked, strength = np.zeros((size, size)), np.ones(size)
    linked[2, :2] = 1
    for n, (cue, own) in enumerate(further):
        linked[3 + 2 * n, [cue, 4 + 2 * n]], strength[3 + 2 * n] = 1, own
    spread = (linked + linked.T) * strength[:, None]
    rest = 0.8 * np.linalg.solve(
        np.eye(size) - 0.8 * spread / spread.sum(0), 2.0 * (np.arange(size) < 2)
    )
    assert rest.sum() == pytest.approx(0.8 * 4 / 0.2)
    assert latency(ACTStar(), Fan([2], [3]))[0] == pytest.approx(0.8 + 1 / rest[2])


@pytest.mark.parametrize(
    ("ages", "world"),
    [
        ([30, 8, 2], (2, 100, 1, 0.04)),
        pytest.param([300, 200, 190, 40], (2, 5, 0.05, 0.03), marks=slow),
        pytest.param([400], (0.7, 10, 0.5, 0.1), marks=slow),
        pytest.param(list(range(24, 0, -2)), (2, 20, 0.1, 0.2), marks=slow),
    ],
)
def test_the_history_factor_is_the_mean_over_revivals(ages, world):
    wanted, error = recallers.history_factor(np.random.default_rng(0), ages, *world)
    model = RationalMemory(
        **dict(zip(("shape", "rate", "decay", "revival_rate"), world, strict=True))
    )
    assert jax.jit(lambda m: m.history_factor(ages))(model) == pytest.approx(
        wanted, abs=4 * error + 0.002 * wanted
    )


@slow
def test_only_revivals_make_spacing_matter():
    without = RationalMemory(revival_rate=0, decay=0.1)
    assert without.history_factor([], 0) == pytest.approx(2 / 100)
    assert without.history_factor([20, 19]) == pytest.approx(without.history_factor([20, 5]))
    assert without.replace(decay=0).history_factor([20, 5]) == pytest.approx(4 / 120)
    massed, spaced = (RationalMemory().history_factor(ages) for ages in ([3, 2], [40, 2]))
    assert spaced > massed


@given(st.lists(st.integers(1, 50), min_size=5, max_size=5))
def test_a_cue_that_is_independent_of_the_items_changes_nothing(totals):
    counts = np.outer(totals[:2], totals[2:])
    np.testing.assert_allclose(RationalMemory.context_factor(counts, [0, 2]), 1)


def test_context_multiplies_and_retrieval_stops_where_it_costs_more_than_it_gains():
    np.testing.assert_allclose(RationalMemory.context_factor([[3, 1], [1, 3]], [0]), [1.5, 0.5])
    need, cost, gain = np.array([0.3, 0.11, 0.09]), 1, 10
    model = RationalMemory(threshold=np.log(cost / (gain - cost)))
    assert model.retrieves(need / (1 - need)).tolist() == (need * gain > cost).tolist()


@pytest.mark.parametrize(
    ("model", "wanted"),
    [
        (models.PowerLaw(form="shifted", time_scale=2), 0.8 / 3),
        (models.PowerLaw(form="hyperbolic", asymptote=0.1), 0.8 / 3 + 0.1),
        (models.PowerLaw(form="logarithmic"), 0.8 - np.log(2)),
        (models.ExponentialLaw(form="root"), 0.8 / np.e),
    ],
)
def test_the_other_retention_functions(model, wanted):
    assert model.replace(scale=0.8, rate=0.5).retention(4) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("name", "rate", "association"),
    [
        ("Minerva2", 0.4, None),
        pytest.param("TODAM", 0.8, 2.0, marks=slow),
        pytest.param("CHARM", 0.8, 3.0, marks=slow),
        pytest.param("MatrixModel", 0.4, None, marks=slow),
    ],
)
def test_clean_up_matches_plain_vectors(name, rate, association):
    kind, rng = getattr(models, name), np.random.default_rng(0)
    model = kind(
        **{kind.sensitivity: rate}, **({"association": association} if association else {})
    )
    plain = [recallers.cleaned_up(rng, name, 8, 30, rate, association) for _ in range(1500)]
    task = CuedRecall(8, lists=3000, lexicon=30)
    found = (np.asarray(jax.jit(task.simulate)(model, jax.random.key(0))) == 2).mean()
    assert 0.2 < found < 0.9
    assert found == pytest.approx(np.mean(plain), abs=5 * np.std(plain) / 1500**0.5)


@slow
def test_only_a_context_copes_with_crossed_associates():
    def accuracy(model, **settings):
        return jm.simulate(model, CuedRecall(12, **settings), subjects=400)["correct"].mean()

    for model in (models.Minerva2(), models.TODAM(encoding_rate=0.9), models.CHARM(fidelity=0.9)):
        assert accuracy(model, relation="crossed") < 0.7 * accuracy(model)
        assert not CuedRecall(context="changed").accepts(model)
    matrix = models.MatrixModel(background=100)
    usual = accuracy(matrix)
    assert accuracy(matrix, relation="crossed") > 0.9 * usual
    assert accuracy(matrix, context="changed") < 0.5 * usual
    assert 0.05 < accuracy(matrix, cue="semantic") < usual


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Retention([1, 1]), "different values"),
        (lambda: Retention([-1, 1]), "delay must be a number ≥ 0"),
        (lambda: Retention([0, 1]).probabilities(ACTR()), "infinite at a delay of 0"),
        (lambda: Interference(paradigm="A-D"), "paradigm must be one of"),
        (lambda: CuedRecall(1, relation="crossed"), "count must be between 2"),
        (lambda: jm.tasks.FreeRecall(10, categories=3), "equal categories"),
        (lambda: jm.tasks.FreeRecall(4, cues=[2, 2]), "all differ"),
        (lambda: jm.tasks.FreeRecall(4, category_cues=True), "needs categories"),
        (lambda: Fan().bind(SAM()), "cannot do the Fan"),
        (lambda: jm.parameters(SAM(), CuedRecall(), free="criteria"), "plays no part"),
    ],
)
def test_a_bad_design_names_its_cause(make, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        make()
