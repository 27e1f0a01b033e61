import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster

import jaxmem as jm
from jaxmem.models import BSB, HRN, NETWORKS, Backprop, LinearAssociator
from jaxmem.tasks import (
    CuedRecall,
    ForcedChoice,
    Interference,
    Patterns,
    PrototypeLearning,
    Recognition,
    SequentialLearning,
    StudyProbePause,
)

slow = pytest.mark.slow
SHORT = SequentialLearning(4, epochs=(4, 4), every=2)
DELTA = LinearAssociator(rule="delta", features=8)


def test_a_network_that_diverges_is_flagged_and_leaves_the_others_untouched():
    sound, mixed = (
        jm.train(DELTA.replace(learning_rate=[0.5, rate, 0.5]), SHORT) for rate in (0.5, 2.2)
    )
    assert mixed.outcome.tolist() == ["settled", "diverged", "settled"]
    lost = mixed.table["network"] == 2
    assert mixed.table.loc[lost, "correct"].isna().all()
    pd.testing.assert_frame_equal(mixed.table[~lost], sound.table[~lost])
    assert np.isnan(mixed.probe(np.ones((1, 16))).familiarity[:, 0]).tolist() == [
        False,
        True,
        False,
    ]


def test_a_network_depends_only_on_the_seed_and_its_number():
    few, many = (jm.train(DELTA, SHORT, networks=n).weights["weights"] for n in (3, 40))
    assert_allclose(few, many[:3], atol=1e-6)
    assert len(np.unique(many, axis=0)) == 40
    assert not np.allclose(jm.train(DELTA, SHORT, networks=3, seed=1).weights["weights"], few)


@slow
def test_one_that_never_settles_is_flagged():
    task = PrototypeLearning(1, exemplars=1, tests=1, distortion=0)
    run = jm.train(BSB(feedback=[0.5, 0.001, 0.5]), task)
    assert run.outcome.tolist() == ["settled", "unsettled", "settled"]
    assert run.table.query("network == 2")["steps"].eq(100).all()


@slow
@pytest.mark.parametrize(
    "task", [SHORT, Recognition(), ForcedChoice(), CuedRecall(), Interference()]
)
def test_a_simulated_subject_whose_network_diverges_is_named_and_left_out(task):
    with pytest.warns(UserWarning, match="diverged for subjects 2"):
        data = jm.simulate(DELTA.replace(learning_rate=[0.5, 500, 0.5]), task)
    assert (data["subject"].unique().tolist(), data.attrs["diverged"]) == ([1, 3], [2])


@slow
@pytest.mark.parametrize("name", [name for name in NETWORKS if name not in ("srn", "hrn")])
def test_each_does_the_tasks_of_the_other_models(name):
    model = NETWORKS[name](**{"rehearsals": 6} if name == "backprop" else {})
    ratings = jm.simulate(model, Recognition(6), subjects=100).groupby("status")["rating"].mean()
    assert ratings["old"] > ratings["new"] + 0.3
    assert jm.simulate(model, ForcedChoice(6), subjects=100)["correct"].mean() > 0.57
    assert jm.simulate(model, CuedRecall(4), subjects=100)["correct"].mean() > 1.4 / 7
    assert jm.simulate(model, Interference(4), subjects=100)["c_recalled"].mean() > 0.2


@slow
def test_a_trained_hrn_does_recognition_and_neither_recurrent_network_does_recall():
    data = jm.simulate(HRN(pretraining=1500), Recognition(4, ratings=2), subjects=100)
    assert np.diff(data.groupby("status")["rating"].mean()[["new", "old"]]) > 0.5
    with pytest.raises((TypeError, ValueError), match="CuedRecall"):
        jm.simulate(HRN(), CuedRecall())


@slow
def test_the_gradient_through_training_matches_finite_differences(x64):
    def accuracy(rate):
        model = Backprop(learning_rate=rate, hidden=8, momentum=0.5, response_scaling=5.0)
        return SHORT.train(model, jax.random.key(0), 40).measures["correct"].mean()

    found = jax.jit(jax.value_and_grad(accuracy))
    step = float(found(0.5 + 1e-5)[0] - found(0.5 - 1e-5)[0]) / 2e-5
    assert found(0.5)[1] == pytest.approx(step, rel=1e-5)
    assert step > 0.001


@slow
@pytest.mark.parametrize(
    ("model", "name", "value"),
    [(Backprop(hidden=12), "learning_rate", 0.8), (LinearAssociator(features=12), "decay", 0.08)],
)
def test_a_parameter_is_fitted_by_its_gradient_through_training(model, name, value):
    model, task = (
        model.replace(response_scaling=10),
        SequentialLearning(4, 8, epochs=(6, 6), every=2),
    )
    data = jm.simulate(model.replace(**{name: value}), task, subjects=200)
    fit = jm.fit(model, data, task, by=None, loss="squares")
    assert (fit.likelihood, fit.table["outcome"].item()) == ("numerical", "converged")
    assert fit.table[name].item() == pytest.approx(value, rel=0.12)


@slow
def test_vigilance_is_recovered_through_a_learned_likelihood():
    task = SequentialLearning(lists=4, epochs=(1, 1), every=1)
    model = jm.emulate(jm.models.ART1(), task, lists=40_000)
    found = jm.recover(model, task, replicates=200).summary().loc["vigilance"]
    assert found["correlation"] > 0.85
    assert 0.8 < found["coverage"] < 0.97


@slow
def test_rates_are_not_predicted_from_networks_that_diverged():
    with pytest.warns(UserWarning, match="diverged on 100.00%"):
        assert jm.predict(DELTA.replace(learning_rate=2.3), SHORT)["probability"].isna().all()


@slow
def test_a_list_that_was_never_studied_has_no_rivals_to_offer():
    task = Interference(4, paradigm="A-C", ab_presentations=1, ac_presentations=0)
    data = jm.simulate(Backprop(learning_rate=0, hidden=4), task, subjects=2000)
    assert_allclose(data[["b_recalled", "c_recalled"]].mean(), [1 / 4, 0], atol=0.02)


@slow
@pytest.mark.parametrize("task", [SHORT, PrototypeLearning(), Patterns(1e4 * np.eye(3))])
def test_rehearsals_multiply_hebbian_learning(task):
    once, thrice = (jm.train(LinearAssociator(rehearsals=n), task, networks=2) for n in (1, 3))
    assert_allclose(3 * once.weights["weights"], thrice.weights["weights"], 1e-5, 1e-4)
    assert (thrice.outcome == "settled").all()


def test_training_lists_have_the_statistics_asked_for():
    task = StudyProbePause(8, 2, frequencies={"h": 3, "l": 1}, recurrences={"h": 1, "l": 4})
    secret = np.arange(40_000, dtype=np.uint32).reshape(2, -1)
    words, is_old = map(np.asarray, jax.jit(task.training_list)(secret, 0))
    assert (words[0] != words[1]).all()
    assert_array_equal((words[:2] == words[2]).any(0), is_old)
    is_low = words >= 4
    mixed = is_old & (is_low[0] != is_low[1])
    found = is_old.mean(), is_low[0].mean(), is_low[2, mixed].mean()
    assert_allclose(found, [0.5, 0.25, 0.8], atol=0.02)


def test_clusters_find_groups_and_are_drawn_with_their_labels_as_text():
    found = jm.analysis.clusters([[0, 0], [0, 1], [9, 0], [9, 1]], ["$a", "$a", "b", "b"])
    assert found.separation("$a", "b") == pytest.approx((9 + 82**0.5) / 2)
    assert fcluster(found.linkage, 2, "maxclust").tolist() == [1, 1, 2, 2]
    labels = [own.get_text() for own in jm.plot.dendrogram(found).get_yticklabels()]
    assert sorted(labels) == [r"\$a", r"\$a", "b", "b"]


def test_the_curves_are_the_means_for_each_list():
    table = jm.train(DELTA, SHORT, networks=3).table
    lines = [own.get_ydata() for own in jm.plot.training_curves(table).lines]
    assert_allclose(lines, table.pivot_table("correct", "tested", "epoch"), 1e-5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jm.train(jm.models.UVSD()), "takes a network"),
        (lambda: jm.train(HRN(), SHORT), "cannot give HRN"),
        (lambda: jm.train(Backprop(learning_rate=[0.1, 0.2]), networks=3), "1 or 3 networks"),
        (lambda: jm.train(Backprop(hidden=4000), networks=10**5), "the limit is"),
        (lambda: jm.train(DELTA, SHORT, networks=3).probe(np.ones((2, 5))), "16 finite elements"),
        (lambda: jm.train(DELTA, Recognition(seconds=1.5)), "1.5 learning trials"),
        (lambda: jm.train(DELTA, Recognition(lists=2)), "one list"),
        (lambda: jm.train(Backprop(), Patterns([[1, -1]])), "between 0 and 1"),
        (lambda: jm.train(jm.models.ART1(), Patterns([[0, 0]])), "all 0"),
        (lambda: Patterns([[1, np.nan]]), "not finite"),
        (lambda: Patterns(np.eye(3), np.eye(2)), "3 cues, but 2 targets"),
        (lambda: SequentialLearning(epochs=(7, 20)), "multiple of every"),
        (lambda: StudyProbePause(3, 3), "list_length"),
        (lambda: StudyProbePause(frequencies={"a": 1}, recurrences={"b": 1}), "a weight for each"),
        (lambda: jm.analysis.clusters(np.ones((2, 3, 4)), [1, 2]), "one network's states"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
