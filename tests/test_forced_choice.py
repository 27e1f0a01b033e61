import jax
import numpy as np
import pytest
from scipy.stats import binom, norm

import jaxmem as jm
from jaxmem import models
from jaxmem.tasks import ForcedChoice, Items
from tests.oracles import choice_rates

WORDS = {kind: Items(8, frequency=kind) for kind in ("high", "low")}
CROSSED = [(target, lure) for target in WORDS for lure in WORDS]


def correct(model, task):
    return np.asarray(task.probabilities(model))[:, 1]


@pytest.mark.parametrize(
    ("model", "alternatives", "expected"),
    [
        (models.EVSD(mu=1.3), 2, norm.cdf(1.3 / 2**0.5)),
        (models.EVSD(mu=0), 5, 1 / 5),
        (models.UVSD(mu=1.3, sigma=1.6), 2, norm.cdf(1.3 / np.hypot(1, 1.6))),
        (models.DPSD(mu=0, recollection=0.3), 4, 0.3 + 0.7 / 4),
        (models.GuessingUVSD(mu=9, sigma=1, guess_rate=0.2), 4, 0.8 + 0.2 / 4),
        (
            models.TwoHighThreshold(detect_old=0.4, detect_new=0.3),
            4,
            0.4 + 0.6 * binom.pmf(range(4), 3, 0.7) @ (1 / np.arange(1, 5)),
        ),
    ],
    ids=lambda x: type(x).__name__,
)
def test_detection_models_have_closed_forms(model, alternatives, expected, x64):
    task = ForcedChoice(1000, alternatives, lists=100)
    assert correct(model, task)[0] == pytest.approx(expected, abs=1e-8)
    drawn = jax.jit(task.simulate)(model, jax.random.key(0))
    assert (drawn == 2).mean() == pytest.approx(expected, abs=0.006)


def test_a_file_of_choices_gives_the_textbook_d_prime(tmp_path):
    task = ForcedChoice(50, alternatives=3, lists=2)
    data = jm.simulate(models.EVSD(), task, subjects=4)
    assert list(data) == ["subject", "list", "correct"]
    words = data.assign(correct=data["correct"].map({0: "FALSE", 1: "TRUE"}))
    words.rename(columns=str.title).to_csv(tmp_path / "choices.csv", sep=";", index=False)
    fit = jm.fit(models.EVSD(), jm.read(tmp_path / "choices.csv"), task)
    expected = jm.analysis.forced_choice(data, 3)["d_prime"]
    np.testing.assert_allclose(fit.table["mu"], expected, atol=1e-4)
    assert (fit.table["parameters"] == 1).all()
    assert fit.predict()["correct"].tolist() == [0, 1] * 4


@pytest.mark.parametrize(
    ("model", "task", "label"),
    [
        (models.MatchedFilter(), ForcedChoice(16, 3), "numerical"),
        (models.SAM(), ForcedChoice(16), "learned"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                (models.Minerva2(recall=0.2), ForcedChoice(32, 4), "numerical"),
                (models.Minerva2(), ForcedChoice(4, 4), "learned"),
                (models.AttentionLikelihood(), ForcedChoice(8, 3), "numerical"),
                (models.BCDMEM(), ForcedChoice(16, 3), "learned"),
                (models.REM(), ForcedChoice(classes=WORDS, comparisons=CROSSED), "learned"),
            ]
        ),
    ],
    ids=lambda x: type(x).__name__,
)
def test_process_models_match_numpy(model, task, label, x64):
    expected, errors = choice_rates(np.random.default_rng(0), 100_000, model, task)
    assert task.likelihood(model) == label
    fitted = task.accelerated(model, {model.sensitivity})
    assert fitted is not task
    found = [np.asarray(fitted.given(model))[:, 1]]
    found += [correct(model, task)] if label == "numerical" else []
    assert (abs(np.array(found) - expected) < 4 * errors + 0.002).all()


@pytest.mark.slow
def test_rem_orders_the_mirror_comparisons():
    task = ForcedChoice(classes=WORDS, column="frequency", comparisons=CROSSED)
    table = jm.predict(models.REM(), task).query("correct == 1")
    rates = table.set_index(["frequency", "lure_frequency"])["probability"]
    assert (rates.idxmax(), rates.idxmin()) == (("low", "low"), ("high", "high"))


def test_criteria_play_no_part():
    task, rated = ForcedChoice(), models.UVSD(criteria=[-1, 0, 1])
    assert jm.parameters(rated, task).query("free")["parameter"].tolist() == ["mu"]
    assert task.bind(rated).criteria is None
    with pytest.raises(ValueError, match="'criteria' plays no part in ForcedChoice"):
        jm.parameters(rated, task, free="criteria")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"alternatives": 1}, "alternatives must be between 2 and"),
        ({"lures": 4}, "leave lures out"),
        ({"classes": WORDS, "comparisons": [("high", "rare")]}, "pair of the labels 'high', 'low'"),
        ({"classes": {1: Items(5), 2: Items(0)}, "comparisons": [(1, 1), (1, 2)]}, "shared evenly"),
    ],
)
def test_bad_input_is_named(settings, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        ForcedChoice(**settings)


def test_ratings_with_a_column_correct_are_not_taken_for_choices(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("subject,kind,rating,Correct\n1,old,5,1\n")
    assert "Correct" in jm.read(path, columns={"status": "kind"})
    with pytest.raises(ValueError, match="no column 'status'"):
        jm.read(path)


@pytest.mark.slow
def test_no_comparison_gets_the_most_recent_targets():
    task, model = ForcedChoice(classes=WORDS, comparisons=CROSSED), models.TODAM(decay=0.9)
    data = jm.simulate(model, task, subjects=10_000)
    assert np.ptp(data.groupby(["item_class", "lure_item_class"])["correct"].mean()) < 0.01


@pytest.mark.slow
def test_the_order_of_comparisons_does_not_pair_categories():
    classes, rates = {"alike": Items(20, categories=4), "other": Items(0)}, []
    for lures in (["alike", "other"], ["other", "alike"]):
        task = ForcedChoice(classes=classes, comparisons=[("alike", lure) for lure in lures])
        data = jm.simulate(models.Minerva2(similarity=0.4), task, subjects=10_000)
        rates.append(data.groupby("lure_item_class")["correct"].mean())
    np.testing.assert_allclose(*rates, atol=0.008)


@pytest.mark.slow
def test_decision_noise_lowers_the_rate():
    task, model = ForcedChoice(32), models.Minerva2(noise=0.3)
    expected = jm.simulate(model, task, subjects=20_000)["correct"].mean()
    assert jm.predict(model, task)["probability"][1] == pytest.approx(expected, abs=0.003)
    assert expected < 0.7


@pytest.mark.parametrize("extra", [("response", "old"), ("rating", "3")])
def test_a_file_that_may_not_be_choices_must_say_so(extra, tmp_path):
    path = tmp_path / "unclear.csv"
    path.write_text("subject,correct,{}\n1,1,{}\n".format(*extra))
    with pytest.raises(ValueError, match="no column 'status'"):
        jm.read(path)
    assert jm.read(path, columns={"correct": "correct"})["correct"].tolist() == [1]
