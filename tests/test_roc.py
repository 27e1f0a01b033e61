"""Measures that need no fit: ROC points, d′ and the bend of the z-ROC."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import ndtr
from scipy.stats import norm

import jaxmem as jm
from jaxmem import analysis

CUTS = np.array([-0.5, 0.3, 1.0, 1.7, 2.5])
COUNTS = st.lists(st.integers(0, 30), min_size=6, max_size=6).filter(any)


def table(*classes, columns=()):
    """A subject's counts from ``(*conditions, status, counts)``."""
    rows = [(1, *kind, k, n) for *kind, counts in classes for k, n in enumerate(counts, 1)]
    return pd.DataFrame(rows, columns=["subject", *columns, "status", "rating", "count"])


def expected_counts(above):
    return np.round(-1e11 * np.diff(above, prepend=1, append=0)).astype(np.int64)


@pytest.mark.filterwarnings("ignore:lures are rated higher")
@given(COUNTS, COUNTS)
def test_points_and_regressions_match_a_count_of_the_trials(old, new):
    data = jm.read(table(("old", old), ("new", new)), scale=(1, 6))
    trials = data.loc[data.index.repeat(data["count"]), ["subject", "status", "rating"]]
    points = analysis.roc(data)
    pd.testing.assert_frame_equal(points, analysis.roc(trials, ratings=6))
    for name, status in (("hit", "old"), ("false_alarm", "new")):
        rates = [(trials["rating"][trials["status"] == status] > k).mean() for k in range(1, 6)]
        np.testing.assert_allclose(points[f"{name}_rate"], rates)
        z = [norm.ppf(rate) if 0 < rate < 1 else np.nan for rate in rates]
        np.testing.assert_allclose(points[f"z_{name}"], z, atol=1e-12)
    seen, row = points.dropna(), analysis.curvature(data).table.iloc[0]
    assert row["points"] == len(seen)
    if seen["z_false_alarm"].nunique() < 3:
        assert row[["b0", "b1", "b2"]].isna().all()
    else:
        want = np.polyfit(seen["z_false_alarm"], seen["z_hit"], 2)
        np.testing.assert_allclose(row[["b2", "b1", "b0"]], want, atol=1e-7)


@pytest.mark.parametrize("nowhere", ["new", None])
def test_targets_meet_the_lures_that_share_their_conditions(nowhere):
    data = table(
        ("high", "long", "old", [1, 9]), ("low", nowhere, "new", [9, 1]),
        ("low", "short", "old", [2, 8]), ("high", nowhere, "new", [7, 3]),
        ("high", "short", "old", [4, 6]), columns=["frequency", "duration"],
    )  # fmt: skip
    points = analysis.roc(data, conditions=["frequency", "duration"])
    assert points["lure_frequency"].equals(points["frequency"])
    found = points.set_index(["frequency", "duration"])[["hit_rate", "false_alarm_rate"]]
    assert {key: tuple(row) for key, row in found.iterrows()} == {
        ("high", "long"): (0.9, 0.3), ("high", "short"): (0.6, 0.3), ("low", "short"): (0.8, 0.1),
    }  # fmt: skip


def test_targets_with_no_lures_of_their_own_meet_each_class():
    data = table(
        ("studied", "old", [1, 9]), ("related", "new", [6, 4]), ("unrelated", "new", [9, 1]),
        columns=["kind"],
    )  # fmt: skip
    points = analysis.roc(data, conditions="kind")
    assert points[["lure_kind", "false_alarm_rate"]].to_numpy().tolist() == [
        ["related", 0.4], ["unrelated", 0.1],
    ]  # fmt: skip
    assert analysis.roc(data, pool="kind").attrs["pooled"] == ("kind",)


def test_a_subject_who_lacks_a_class_of_lures_borrows_no_other():
    both = table(
        ("a", "old", [1, 9]), ("a", "new", [6, 4]), ("b", "old", [2, 8]), ("b", "new", [9, 1]),
        columns=["kind"],
    )  # fmt: skip
    data = pd.concat([both, both[:6].assign(subject=2), both[:4].assign(subject=3)])
    found = analysis.yes_no(data, conditions="kind", correction="loglinear")
    assert found["subject"].tolist() == [1, 1, 2, 2, 3]
    assert found["d_prime"].isna().tolist() == [False, False, False, True, False]


def test_recollection_bends_the_zroc_up_and_guessing_bends_it_down():
    def bend(hits, false_alarms):
        data = table(("old", expected_counts(hits)), ("new", expected_counts(false_alarms)))
        return analysis.curvature(data)

    lures, targets, guesses = norm.sf(CUTS), norm.sf(CUTS, 2.5, 1.25), np.arange(5, 0, -1) / 6
    straight = bend(targets, lures).table
    np.testing.assert_allclose(straight[["b0", "b1", "b2"]].iloc[0], [2, 0.8, 0], atol=1e-8)
    assert bend(lures, lures).signs["straight"] == 1
    assert bend(0.3 + 0.7 * norm.sf(CUTS, 1), lures).signs.tolist() == [1, 0, 0, 0]
    guessing = bend(0.95 * targets + 0.05 * guesses, 0.95 * lures + 0.05 * guesses)
    assert guessing.signs.tolist() == [0, 1, 0, 0]
    assert guessing.table["b2"].item() == pytest.approx(-0.073, abs=5e-4)


def test_d_prime_and_criterion_recover_the_generating_values():
    data = table(
        ("old", expected_counts(norm.sf(CUTS, 1.4))), ("new", expected_counts(norm.sf(CUTS)))
    )
    for cut, criterion in enumerate(CUTS, 1):
        row = analysis.yes_no(data, cut=cut).iloc[0]
        assert [row["d_prime"], row["criterion"]] == pytest.approx([1.4, criterion - 0.7])


@pytest.mark.parametrize(
    ("correction", "hits", "false_alarms"),
    [(None, np.nan, 0.2), ("half", 19.5 / 20, 0.2), ("loglinear", 20.5 / 21, 2.5 / 11)],
)
def test_a_perfect_rate_is_corrected_only_on_request(correction, hits, false_alarms):
    data = table(("old", [0, 20]), ("new", [8, 2]))
    worded = data.assign(response=data.pop("rating").map({1: "no", 2: "yes"}))
    row = analysis.yes_no(worded, correction=correction).iloc[0]
    assert row["d_prime"] == pytest.approx(norm.ppf(hits) - norm.ppf(false_alarms), nan_ok=True)
    assert row[["hit_rate", "false_alarm_rate", "extreme"]].tolist() == [1, 0.2, True]


@given(st.floats(-2, 5), st.sampled_from([2, 3, 4, 8, 100, 10_000]))
def test_forced_choice_matches_adaptive_quadrature_and_inverts(d_prime, m):
    def integrand(x):
        return np.exp(-((x - d_prime) ** 2) / 2) * ndtr(x) ** (m - 1) / np.sqrt(2 * np.pi)

    want = quad(integrand, -12, 15, points=[0, 2, 4], epsabs=1e-14)[0]
    assert analysis.afc_proportion(d_prime, m) == pytest.approx(want, abs=1e-10)
    assert analysis.afc_d_prime(want, m) == pytest.approx(d_prime, abs=1e-5)


def test_forced_choice_matches_sensr(reference):
    peer = pd.read_csv(reference / "reference/sensr_psychometric_reference.csv")
    for method, m in (("twoAFC", 2), ("threeAFC", 3)):
        rows = peer[peer["method"] == method]
        found = analysis.afc_d_prime(rows["p_correct"], m)
        np.testing.assert_allclose(found, rows["d_prime"], atol=1e-4)


def test_forced_choice_recovers_simulated_observers():
    rng, trials = np.random.default_rng(0), 40_000
    strength = np.repeat([0.5, 1.5], trials)
    evidence = rng.normal(size=(4, 2 * trials))
    correct = evidence[0] + strength > evidence[1:].max(0)
    data = pd.DataFrame({"subject": 1, "strength": strength, "correct": correct})
    found = analysis.forced_choice(data, 4, conditions="strength")
    np.testing.assert_allclose(found["d_prime"], found["strength"], atol=0.03)

    target = rng.integers(1, 3, 2 * trials)
    difference = evidence[0] - evidence[1] + np.where(target == 1, strength, -strength)
    response = np.where(difference > 0.8 * np.sqrt(2), 1, 2)
    data = data.assign(target=target, response=response, correct=target == response)
    found = analysis.forced_choice_bias(data, conditions="strength")
    np.testing.assert_allclose(found[["d_prime", "criterion"]], [[0.5, 0.8], [1.5, 0.8]], atol=0.04)
    assert analysis.forced_choice(data, 2, conditions="strength")["d_prime"][1] < 1.3
    lacking = data[(data["strength"] == 0.5) | (data["target"] == 1)]
    found = analysis.forced_choice_bias(lacking, conditions="strength", correction="half")
    assert found["d_prime"].isna().tolist() == [False, True]
    assert len(analysis.forced_choice_bias(data, by=None)) == 1


def test_a_perfect_forced_choice_is_corrected_only_on_request():
    data = pd.DataFrame({"subject": [1, 2, 2], "correct": [1, 0, 1], "count": [20, 5, 5]})
    np.testing.assert_allclose(analysis.forced_choice(data, 2)["d_prime"], [np.nan, 0], atol=1e-9)
    found = analysis.forced_choice(data, 2, correction="half")
    assert found["d_prime"][0] == pytest.approx(np.sqrt(2) * norm.ppf(0.975))
    assert found["extreme"].tolist() == [True, False]


def test_the_zroc_plot_draws_each_curve_and_keeps_labels_as_text():
    data = table(
        (r"$\bad$", "old", [1, 3, 6]), ("b", "old", [0, 2, 8]), ("new", "new", [5, 3, 2]),
        columns=["_kind"],
    )  # fmt: skip
    points = analysis.roc(data, conditions="_kind")
    ax = jm.plot.zroc(points)
    ax.figure.canvas.draw()
    drawn = np.concatenate([line.get_xydata() for line in ax.lines[:2]])
    np.testing.assert_array_equal(drawn, points[["z_false_alarm", "z_hit"]])
    assert [text.get_text() for text in ax.get_legend().texts] == [r"_kind \$\bad\$", "_kind b"]
    assert jm.plot.zroc(points[:2]).get_legend() is None
    plt.close("all")


SIX = table(
    ("a", "old", range(1, 7)),
    ("b", "old", range(6)),
    ("a", "new", range(6, 0, -1)),
    columns=["kind"],
)
ONE = SIX[SIX["kind"] == "a"]
CHOICES = pd.DataFrame({"subject": 1, "correct": [1, 2], "target": [1, 0], "response": 1})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.roc("file.csv"), "must be a pandas DataFrame"),
        (lambda: analysis.roc(SIX), "'kind' would be pooled.*in conditions="),
        (lambda: analysis.roc(ONE, conditions="colour"), "no column 'colour'"),
        (lambda: analysis.roc(ONE, conditions="subject"), "'subject' has two roles"),
        (lambda: analysis.roc(ONE, conditions="status"), "'status' has two roles"),
        (lambda: analysis.roc(ONE.assign(cut=1), by="cut"), "'cut' is also the name of a result"),
        (lambda: analysis.roc(ONE[:6]), "no trials with status 'new'"),
        (lambda: analysis.roc(ONE.assign(count=0)), "every count is 0"),
        (lambda: analysis.roc(ONE, ratings=5), "off the scale 1 to 5"),
        (lambda: analysis.yes_no(ONE), "6 ratings; give cut="),
        (lambda: analysis.yes_no(ONE, cut=6), "cut must be between 1 and 5"),
        (lambda: analysis.yes_no(ONE, cut=3, correction="log"), "correction must be None"),
        (lambda: analysis.curvature(ONE[ONE["rating"] < 4]), "at least 4 ratings"),
        (lambda: analysis.forced_choice(CHOICES, 2), "correct must be one of.*found 2 in row 1"),
        (lambda: analysis.forced_choice(CHOICES[:1], 1), "alternatives must be between 2"),
        (lambda: analysis.forced_choice_bias(CHOICES), "target must be one of.*found 0"),
        (lambda: analysis.afc_d_prime(75, 2), "between 0 and 1, got 75"),
        (lambda: jm.plot.zroc(ONE), "table from jm.analysis.roc"),
        (lambda: jm.plot.average_zroc(analysis.roc(ONE)), "lacks 'model_z_false_alarm'"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
