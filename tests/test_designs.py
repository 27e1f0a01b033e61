"""The structure of the pair, continuous and ready-made designs, and their bad input."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxmem as jm
from jaxmem import models, tasks
from jaxmem.tasks import ContinuousRecognition, CuedRecognition, Items, PairRecognition, Recognition
from jaxmem.tasks.design import Design

VECTORS = np.random.default_rng(0).standard_normal((40, 12))


@given(
    st.integers(1, 9), st.integers(2, 9), st.integers(0, 9), st.integers(0, 9), st.integers(0, 3)
)
def test_each_pair_has_its_status(intact, rearranged, mixed, new, untested):
    sizes = {"intact": intact, "rearranged": rearranged, "mixed": mixed, "new": new}
    task = PairRecognition(intact + rearranged + mixed + untested, **sizes)
    pairs, tests = task.study.pairs, task.study.tests
    known = set(np.ravel(pairs))
    names = ["new", "mixed", "rearranged"]
    found = ["intact" if pair in pairs else names[len(known & set(pair))] for pair in tests]
    assert found == [task.rows()[row]["status"] for row in task.trials()[0][0]]
    assert Counter(found) == +Counter(sizes)
    assert len(set(np.ravel(tests))) == 2 * len(tests)


def test_written_pairs_are_counted_and_classified():
    studied = [("a", "x"), ("b", "y"), ("a", "x"), ("a", "z")]
    tested = {1: [("b", "x"), ("a", "x"), ("x", "a")], 2: [("q", "x"), ("q", "r")]}
    task = PairRecognition(studied=studied, tested=tested, column="set")
    assert [(c.count, c.repetitions) for c in task.study.classes] == [(2, 1), (1, 2)]
    rows = [
        (*row.values(), kind.size) for row, kind in zip(task.rows(), task.study.probes, strict=True)
    ]
    assert rows == [(1, "intact", 1), (1, "rearranged", 2), (2, "mixed", 1), (2, "new", 1)]


@given(st.sets(st.integers(0, 60), min_size=1, max_size=6), st.integers(1, 20))
def test_each_trial_of_a_stream_has_its_lag(lags, items):
    task = ContinuousRecognition(lags, items)
    shown, (rows, described) = task.study.shown, task.trials()
    for row, trial in zip(rows[0], described["trial"][0] - 1, strict=True):
        lag = trial - shown.index(shown[trial]) - 1
        assert task.rows()[row]["lag"] == (lag if lag >= 0 else None)
    assert sorted(described["trial"][0]) == list(range(max(lags) + 3, len(shown) + 1))


def test_lag_is_not_confounded_with_the_place_in_the_stream():
    rows, described = ContinuousRecognition([0, 8, 64], 30).trials()
    assert np.ptp([described["trial"][rows == row].mean() for row in range(3)]) < 5


def test_detection_models_fit_pairs_by_status(tmp_path):
    task = PairRecognition(30, lists=400, intact=10, rearranged=10, mixed=10, new=10)
    means = {"intact": 2.0, "rearranged": 1.2, "mixed": 0.5}
    data = jm.simulate(models.EVSD(mu=jm.Levels("status", means)), task, counts=True)
    data.assign(status=data["status"].str.title()).to_csv(tmp_path / "pairs.csv", index=False)
    fit = jm.fit(models.EVSD(), jm.read(tmp_path / "pairs.csv"), task, vary={"mu": "status"})
    found = fit.table[[f"mu[{status}]" for status in means]].to_numpy()[0]
    np.testing.assert_allclose(found, list(means.values()), atol=0.08)
    with pytest.raises(ValueError, match="no value is given for status = 'mixed'"):
        task.probabilities(models.EVSD(mu=jm.Levels("status", {"intact": 2, "rearranged": 1})))


@pytest.mark.parametrize(
    ("design", "trials"),
    [
        (tasks.list_length([8, 24]), [8, 8, 8, 8]),
        (tasks.list_strength(8), [8, 8, 4, 4, 8, 8, 8]),
        (tasks.word_frequency(5), [5, 5, 5, 5]),
        (tasks.category_length([2, 6], 3), [6, 6, 6, 6, 6]),
        (CuedRecognition(9), [4, 4]),
    ],
)
def test_ready_made_designs_have_these_trials(design, trials):
    assert np.bincount(Design.of(design).trials()[0]).tolist() == trials


@pytest.mark.parametrize(
    ("model", "task", "free"),
    [
        (models.TODAM(), PairRecognition(), {"encoding_rate"}),
        (models.TODAM(), PairRecognition(6, intact=2, rearranged=2, new=2), {"association"}),
        (models.SAM(), PairRecognition(6, intact=2, rearranged=2, new=2), set()),
        (models.TODAM(), ContinuousRecognition(), {"decay"}),
        (models.Minerva2(), ContinuousRecognition([4]), set()),
        (models.Minerva2(), tasks.category_length(), {"similarity"}),
        (models.BCDMEM(), tasks.category_length(), set()),
    ],
)
def test_a_design_frees_what_it_identifies(model, task, free):
    assert task.free_by_default(model, {}) == {"criteria", model.sensitivity, *free}


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: PairRecognition(8, intact=5, rearranged=5), "use 10 studied pairs"),
        (lambda: PairRecognition(8, intact=4, rearranged=1), "at least 2 pairs"),
        (lambda: PairRecognition(8, intact=4), "needs intact pairs and others"),
        (lambda: PairRecognition(8, lures=4), "no setting 'lures'"),
        (lambda: PairRecognition(studied=[("a", "b")]), "with tested="),
        (lambda: PairRecognition(studied=["ab"], tested={}), "two different words, got 'ab'"),
        (lambda: PairRecognition(studied=[("a", np.nan)], tested={}), "lacks a word"),
        (lambda: CuedRecognition(8, targets=6, lures=3), "lures must be between 1 and 2"),
        (lambda: ContinuousRecognition([2, 2]), "different numbers"),
        (lambda: ContinuousRecognition([2900], 100), "number of trials must be between"),
        (lambda: Recognition(32, vectors=VECTORS), "needs 64 different words"),
        (lambda: Items(4, vectors=VECTORS[0]), r"shape \[words, features\]"),
        (lambda: Items(1, vectors=[[1, 2], [np.nan, 0]]), "row 1 of vectors"),
        (lambda: Items(1, vectors=[["cat", 2]]), "only numbers"),
        (lambda: Items(4, vectors=VECTORS, categories=2), "not both"),
        (
            lambda: Recognition(classes={n: Items(2, vectors=VECTORS[n:]) for n in (0, 9)}),
            "a row in common",
        ),
        (
            lambda: Recognition(classes={1: Items(2, vectors=VECTORS), 2: Items(0, lures=2)}),
            "give every class vectors",
        ),
        (lambda: jm.simulate(models.TODAM(), Recognition(4, vectors=VECTORS)), "features=12"),
        (lambda: jm.simulate(models.REM(features=12), Recognition(4, vectors=VECTORS)), "whole n"),
        (lambda: jm.simulate(models.BCDMEM(), PairRecognition()), "cannot do the PairRecognition"),
        (lambda: jm.simulate(models.MatchedFilter(), CuedRecognition()), "cannot do the Cued"),
        (lambda: jm.simulate(models.SAM(buffer=4), PairRecognition()), "but buffer is 4"),
        (lambda: jm.simulate(models.REM(repeats="separate"), ContinuousRecognition()), "repeats="),
        (lambda: models.TODAM(convolution="truncated"), "odd number of features"),
    ],
)
def test_bad_input_is_named(build, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        build()


def test_vectors_are_copied_and_compared_by_content():
    mine = VECTORS.copy()
    task = Recognition(4, vectors=mine)
    mine[0] += 1
    assert task.study == Recognition(4, vectors=VECTORS).study != Recognition(4, vectors=mine).study


@pytest.mark.parametrize("design", [tasks.heathcote_massed, tasks.heathcote_spaced])
def test_heathcotes_similar_words_split_the_same_trials(design):
    plain, split = (Design.of(design(similar=similar)) for similar in (False, True))
    halves = np.bincount(split.trials()[0]).reshape(-1, 2)
    assert halves.sum(1).tolist() == np.bincount(plain.trials()[0]).tolist()
    assert {c.categories for c in split.lead.study.classes[::2]} == {("similar",)}


def test_what_is_free_does_not_depend_on_the_order_of_tasks():
    blocks = {"items": Recognition(), "pairs": PairRecognition(6, intact=2, rearranged=2, new=2)}
    for order in (1, -1):
        design = Design.of(dict(list(blocks.items())[::order]))
        assert "association" in design.free_by_default(models.TODAM(), {})


def test_an_associative_roc_takes_intact_pairs_as_targets():
    task = PairRecognition(12, lists=5, intact=4, rearranged=4, new=4)
    data = jm.simulate(models.UVSD(), task)
    with pytest.raises(ValueError, match="keep the rows of 'intact' and one other"):
        jm.analysis.roc(data)
    data = data[data["status"] != "new"]
    recoded = data.replace({"intact": "old", "rearranged": "new"})
    assert jm.analysis.roc(data).equals(jm.analysis.roc(recoded))
