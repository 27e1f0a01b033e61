"""The classic results, each across at least 100 networks, as the examples run them."""

import numpy as np
import pytest

import jaxmem as jm
from examples import attractors, hebbian_recurrent, interference

pytestmark = pytest.mark.slow


def curves(model, task):
    return jm.train(model, task, networks=100).table.pivot_table("correct", "epoch", "tested")


@pytest.mark.parametrize(
    "change", [{}, {"hidden": 100, "learning_rate": 0.1}, {"learning_rate": 0.1}]
)
def test_back_propagation_loses_one_list_before_it_has_the_next(change):
    model, task = interference.CONDITIONS["Back-propagation, in turn"]
    found = curves(model.replace(**change), task)
    assert found.loc[50, 1] > 0.9
    assert found[found[2] > 0.5][1].max() < 0.25
    assert found.loc[100, 1] < 0.15


@pytest.mark.parametrize("name", ["Back-propagation, interleaved", "ART 1, in turn"])
def test_interleaving_and_art_keep_both_lists(name):
    assert curves(*interference.CONDITIONS[name]).iloc[-1].min() > 0.95


def test_more_learning_does_not_raise_d_prime_except_for_the_last_item():
    found = interference.sensitivity(jm.models.Backprop(), [1, 4, 64])
    assert found["early"].iloc[1:].max() < found["early"].iloc[0] < 0.5
    assert found["last"].is_monotonic_increasing


@pytest.fixture(scope="module")
def runs():
    return {name: hebbian_recurrent.learned(name) for name in ("HRN", "SRN")}


def test_the_hrn_learns_far_sooner_than_the_srn(runs):
    means = (own.table.groupby("trained")["correct"].mean() for own in runs.values())
    hebbian, simple = (own[own > 0.9].index[0] for own in means)
    assert simple > 10 * hebbian


def test_only_the_srn_groups_the_lists_that_had_a_word_earlier(runs):
    hebbian, simple = (
        hebbian_recurrent.separations(hebbian_recurrent.trees(x)) for x in runs.values()
    )
    assert hebbian["a last"].min() > 3
    assert hebbian["a earlier"].max() < 1.01 < simple["a earlier"].quantile(0.1)
    assert simple["a last"].mean() > 1.05


def test_the_hrn_does_as_well_on_lists_that_it_never_had():
    last = hebbian_recurrent.generalization().query("trained == 5000").groupby("novel")["correct"]
    assert last.size()[True] > last.size()[False]
    assert last.mean()[True] > max(0.9, last.mean()[False] - 0.02)


def test_rare_words_are_better_recognised_only_if_the_statistics_differ():
    def advantage(*statistics):
        each = hebbian_recurrent.frequency_effect(*statistics)["d′"].unstack()
        return (gap := each["low"] - each["high"]).mean() / gap.sem()

    assert advantage(hebbian_recurrent.COMMON, hebbian_recurrent.RECURRING) > 5
    assert abs(advantage(*[{"high": 1, "low": 1}] * 2)) < 2.5


def test_cross_talk_has_its_closed_form():
    np.testing.assert_allclose(*attractors.cross_talk([8, 64, 128]).T.to_numpy(), atol=0.01)


def test_the_box_perceives_categorically():
    found = attractors.categorical_perception()
    assert found["identification"][5] < 0.02 < 0.98 < found["identification"][10]
    assert {found["discrimination"].idxmax(), found["latency"].idxmax()} <= {7, 8}
    assert found["discrimination"][[1, 2, 13, 14]].max() < 0.01


def test_the_autoassociator_extracts_a_prototype_and_completes_patterns():
    strength = attractors.prototypes().groupby("probe")["familiarity"].mean()
    assert strength["prototype"] - 0.05 > strength["old"] > strength["new"]
    filled = attractors.completion([12, 23])
    assert filled[12] > 0.99 > 0.8 > filled[23]


def test_sparse_memory_has_a_critical_distance_that_shrinks_with_load():
    light, heavy = attractors.critical_distance([50, 100], [40, 70, 110]).T.to_numpy()
    assert light[0] > 0.99 > 0.03 > light[2]
    assert heavy[1] < light[1] - 0.3
