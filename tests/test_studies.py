"""What a recovery study measures."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import jaxmem as jm
from jaxmem.models import DPSD, EVSD, UVSD
from jaxmem.tasks import Recognition

slow = pytest.mark.slow


def by_condition(first, second):
    return jm.Levels("condition", {"a": first, "b": second})


@given(st.integers(0, 10**6), st.integers(1, 7))
def test_streamed_summaries_equal_those_of_the_whole_table(seed, parts):
    rng = np.random.default_rng(seed)
    true, errors = (
        1e6 + rng.normal(size=(2, 60)),
        rng.multivariate_normal([0.2, 0], [[1, 0.5], [0.5, 1]], 60).T,
    )
    half, failed = rng.lognormal(size=(2, 60)), rng.random(60) < 0.2
    columns = {
        "true": true,
        "estimate": true + errors,
        "lower": true + errors - half,
        "upper": true + errors + half,
    }
    table = pd.DataFrame({name: x.T.ravel() for name, x in columns.items()}).assign(
        replicate=np.arange(120) // 2, parameter=["a", "b"] * 60,
        outcome=np.where(failed, "failed", "converged").repeat(2),
    )  # fmt: skip
    study = jm.Recovery(
        lambda: [own for _, own in table.groupby(table["replicate"] % parts)], 0.9, "exact", ()
    )
    found, (t, e, h) = study.summary().loc["a"], (x[0, ~failed] for x in (true, errors, half))
    wanted = e.mean(), np.sqrt((e**2).mean()), np.corrcoef(t, t + e)[0, 1], (abs(e) <= h).sum() / 60
    assert_allclose(found.iloc[:4], wanted, 1e-6, 1e-8)
    assert found["width"] == pytest.approx(2 * np.median(h), rel=2e-4)
    assert found["failed"] == failed.sum()
    assert study.tradeoffs().loc["a", "b"] == pytest.approx(
        np.corrcoef(errors[:, ~failed])[0, 1], abs=1e-6
    )


def test_results_do_not_depend_on_the_chunks_and_more_replicates_extend_fewer(task):
    few, more = (jm.recover(UVSD(), task, replicates=n, chunk=n // 3).table for n in (30, 50))
    pd.testing.assert_frame_equal(few, more[: len(few)])


@slow
def test_no_two_blocks_or_designs_share_their_random_numbers(task):
    table = jm.recover(EVSD(), task, replicates=70_000, sweep={"subjects": [1, 2]}).table
    assert table.query("parameter == 'mu'")["true"].is_unique


@slow
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (EVSD(), {"method": "sample", "subjects": 3, "warmup": 60, "draws": 60}),
        (EVSD(), {"subjects": 3, "by": None, "truth": jm.Population()}),
        (jm.models.ACTR(), {"task": jm.tasks.PairedAssociates(latency=True), "truth": "prior"}),
    ],
)
def test_nor_do_those_of_other_kinds_of_study(model, options):
    whole, split = (jm.recover(model, replicates=4, chunk=n, **options).table for n in (4, 1))
    order = ["replicate", "parameter", *(["subject"] if "subject" in whole else [])]
    pd.testing.assert_frame_equal(
        *(x.sort_values(order, ignore_index=True) for x in (whole, split))
    )


def test_a_grid_gives_each_point_its_own_rows(task):
    study = jm.recover(UVSD(), task, replicates=50, truth={"mu": [0.5, 2], "sigma": [1.25]})
    rows = study.table.query("parameter == 'mu'")
    assert (rows["true"] == rows["grid_mu"]).all()
    assert study.summary().index.names == ["grid_mu", "grid_sigma", "parameter"]
    assert_allclose(rows.groupby("grid_mu")["estimate"].median(), [0.5, 2], atol=0.1)


def test_a_fitted_group_lends_its_subjects_whole(people, task):
    fit = jm.fit(UVSD(), people)
    table = jm.recover(UVSD(), task, replicates=200, truth=fit).table
    drawn = table.pivot(index="replicate", columns="parameter", values="true")[["mu", "sigma"]]
    assert set(drawn.itertuples(index=False)) == set(
        fit.table[["mu", "sigma"]].itertuples(index=False)
    )


@slow
def test_a_sweep_says_how_many_trials_are_needed():
    study = jm.recover(EVSD(), partial(Recognition, 32), sweep={"lists": [1, 4, 16]})
    widths = study.summary().xs("mu", level="parameter")["width"].to_numpy()
    assert_allclose(widths[:-1] / widths[1:], 2, 0.05)
    assert study.needed("mu", rmse=0.2)[["lists", "trials_per_subject"]].tolist() == [4, 256]
    assert jm.plot.sweep(study.summary(), "mu").lines[0].get_xdata().tolist() == [64, 256, 1024]
    with pytest.raises(ValueError, match="no design"):
        study.needed("mu", rmse=0.001)


@slow
def test_power_is_that_of_a_t_test_and_an_effect_elsewhere_inflates_false_positives(task):
    truths = {
        "mu": jm.Population(median={"mu": by_condition(1.0, 1.15)}),
        "none": jm.Population(),
        "sigma": jm.Population(median={"sigma": by_condition(1.0, 1.6)}),
    }
    study = jm.recover(
        UVSD(), task, subjects=12, truth=truths, vary="mu ~ condition",
        conditions={"condition": ["a", "b"]}
    )  # fmt: skip
    found = study.power().droplevel("parameter")
    assert_allclose(found["true"], [0.15, 0, 0], atol=1e-9)
    effects = study.table.query("truth == 'mu' and parameter == 'mu_loc[condition[T.b]]'")[
        "estimate"
    ]
    wanted = stats.nct.sf(stats.t.isf(0.025, 11), 11, effects.mean() / effects.std())
    assert found["detected"]["mu"] == pytest.approx(wanted, abs=0.04)
    assert found["low"]["none"] < 0.05 < found["high"]["none"] < 0.2 < found["low"]["sigma"]


@slow
def test_models_are_compared_as_fit_would_and_recovered():
    task = Recognition(32, lists=64)
    truth = jm.Population(sd={})
    study = jm.recover([UVSD(sigma=1.5), DPSD(recollection=0.3)], task, replicates=60, truth=truth)
    assert np.diag(study.confusion()).min() > 0.85
    data = jm.simulate(UVSD(sigma=1.5), task, subjects=60, counts=True)
    rows = study.table.query("model == 'UVSD' and fit_model == 'DPSD' and parameter == 'mu'")
    assert_allclose(rows[["aic", "bic"]], jm.fit(DPSD(), data).table[["aic", "bic"]])


@slow
def test_subjects_in_different_groups_are_scored_against_their_own_values(task):
    truth = jm.Population(median={"mu": by_condition(1.0, 1.5)})
    study = jm.recover(
        EVSD(), task, replicates=200, covariates={"condition": list("aabb")}, truth=truth
    )
    assert study.summary()["coverage"].between(0.85, 0.95).all()
    errors = study.tradeoffs()
    assert np.isnan(errors.loc["mu[a]", "mu[b]"])
    assert (errors.loc[["mu[a]", "mu[b]"], "criteria_3"] > 0.3).all()


@slow
def test_a_fitted_group_must_be_of_the_model_that_is_fitted(people, task):
    with pytest.raises(ValueError, match="holds sigma"):
        jm.recover(UVSD(), task, truth=jm.fit(UVSD(), people), fixed="sigma")
    fit = jm.fit(
        shifted := jm.models.PowerLaw(form="shifted"), jm.simulate(shifted), shifted.example_task()
    )
    with pytest.raises(ValueError, match="fitted with form='shifted'"):
        jm.recover(jm.models.PowerLaw(), truth=fit)
    assert "time_scale" in jm.recover(shifted, replicates=20).tradeoffs()


def test_a_failed_fit_leaves_a_comparison_undecided():
    scores = {"a": [[1, 2], [1, 2], [2, 1], [np.nan, 1]], "b": [[2, 1], [2, 1], [2, 1], [1, 1]]}
    rows = [
        (model, number, fitted, aic)
        for model, own in scores.items()
        for number, pair in enumerate(own)
        for fitted, aic in zip("ab", pair, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["model", "replicate", "fit_model", "aic"])
    study = jm.Recovery(lambda: [table], 0.9, "exact", (), ("model", "fit_model"))
    assert_allclose(study.confusion(), [[0.5, 0.25, 0.25], [0.125, 0.875, 0]])
    assert_allclose(study.inversion(), [[0.8, 0.2], [2 / 9, 7 / 9], [1, 0]])
    assert len(jm.plot.matrix(study.confusion()).texts) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sweep": {"lists": [1, 2]}}, "task must be a function"),
        ({"sweep": {"subjects": 5}}, "a list of values"),
        ({"sweep": {"subjects": [5, 5]}}, "twice"),
        ({"truth": {"slope": [1]}}, "no parameter 'slope'"),
        ({"truth": "posterior"}, "truth must be"),
        ({"fit_model": [EVSD(), EVSD()]}, "of one class"),
        ({"fit_model": [EVSD(), DPSD()], "method": "sample"}, "need method='fit'"),
        ({"truth": {"sigma": [2]}, "fixed": {"sigma": 1}}, "holds sigma at 1"),
        ({"truth": {}}, "truth must be"),
        ({"conditions": {"depth": "ab"}}, "a list of values"),
        ({"shard": "1/2"}, "needs out="),
        ({"replicates": 10**8}, "with out="),
    ],
)
def test_a_study_that_cannot_be_run_is_refused(options, cause, task):
    with pytest.raises((TypeError, ValueError), match=cause):
        jm.recover(UVSD(), task, **options)
