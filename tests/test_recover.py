import numpy as np
import pandas as pd
import pytest

import jaxmem as jm
from jaxmem.models import EVSD, UVSD, Minerva2
from jaxmem.tasks import Recognition


@pytest.mark.parametrize(("model", "name"), [(UVSD(), "mu"), (Minerva2(), "learning_rate")])
def test_fitting_is_calibrated(model, name, task):
    study = jm.recover(model, task, replicates=500)
    assert list(study.table) == [
        "replicate",
        "parameter",
        "true",
        "estimate",
        "lower",
        "upper",
        "outcome",
    ]
    summary = study.summary()
    assert summary["coverage"].between(0.84, 0.95).all()
    assert summary["correlation"][name] > 0.9
    assert abs(summary["bias"][name]) < summary["rmse"][name] / 3


def test_the_summary_counts_a_failure_as_a_miss():
    table = pd.DataFrame(
        {
            "parameter": "mu",
            "true": [1.0, 2.0, 3.0, 4.0],
            "estimate": [1.5, 2.0, 4.0, np.nan],
            "lower": [0.0, 1.0, 3.5, np.nan],
            "upper": [2.0, 3.0, 4.5, np.nan],
            "outcome": ["converged"] * 3 + ["failed"],
        }
    )
    row = jm.Recovery(lambda: [table[:1], table[1:]], 0.9, "exact", ()).summary().loc["mu"]
    assert row[["bias", "rmse", "coverage", "unusable"]].tolist() == pytest.approx(
        [0.5, (1.25 / 3) ** 0.5, 0.5, 1]
    )


def test_a_study_does_not_depend_on_the_batch_size(task):
    first, second = (
        jm.recover(UVSD(), task, replicates=40, seed=3, batch_size=n) for n in (None, 5)
    )
    pd.testing.assert_frame_equal(first.table, second.table)


def test_the_wrong_model_is_biased(task):
    truth = jm.Population(median={"mu": 2.0, "sigma": 2.0}, sd={"mu": 0.2})
    study = jm.recover(UVSD(), task, replicates=200, truth=truth, fit_model=EVSD())
    assert set(study.table["fit_model"]) == {"EVSD"}
    assert study.summary()["coverage"]["mu"] < 0.2


def test_criteria_on_another_scale_are_not_scored(task):
    summary = jm.recover(Minerva2(), task, replicates=20, fit_model=UVSD()).summary()
    assert summary[["bias", "coverage"]].isna().all(axis=None)


def test_a_condition_effect_is_recovered(task):
    truth = jm.Population(median={"mu": jm.Levels("strength", {"weak": 0.7, "strong": 1.6})})
    study = jm.recover(EVSD(), task, replicates=100, subjects=3, truth=truth)
    means = study.table.groupby("parameter")["estimate"].mean()
    assert means[["mu[weak]", "mu[strong]"]].tolist() == pytest.approx([0.7, 1.6], abs=0.08)
    assert study.summary()["coverage"].between(0.84, 0.96).all()


@pytest.mark.slow
def test_intervals_allow_for_dependence_within_a_list():
    class Moody(Minerva2):
        """Part of the noise is common to a list, which leaves each trial's distribution alone."""

        def evidence(self, key, study):
            import jax

            key, mood = jax.random.split(key)
            plain = Minerva2.evidence(self.with_values({"noise": None}), key, study)
            return plain + self.noise * jax.random.normal(mood)

    study = jm.recover(Moody(noise=0.04), Recognition(32, lists=16), replicates=500)
    assert study.summary()["coverage"].between(0.83, 0.96).all()


@pytest.mark.slow
def test_sampling_is_calibrated(task):
    study = jm.recover(Minerva2(), task, method="sample", replicates=6, subjects=20)
    summary = study.summary()
    assert 0.8 < summary["coverage"]["learning_rate"] < 0.98
    assert summary["estimates"][["learning_rate", "learning_rate_median"]].tolist() == [120, 6]
    assert 0.4 < study.table.query("parameter == 'learning_rate'")["rank"].mean() < 0.6
    assert (
        sum(bar.get_height() for bar in jm.plot.ranks(study.table, "learning_rate").containers[0])
        == 6
    )
