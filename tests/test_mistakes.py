"""The mistakes that users of other tools keep meeting. Those of coding are in test_read."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

import jaxmem as jm
from jaxmem.models import DPSD, EVSD, UVSD
from jaxmem.tasks import ForcedChoice, Recognition


def counts(old, new):
    ratings = [*range(1, len(old) + 1)] * 2
    status = ["old"] * len(old) + ["new"] * len(new)
    return pd.DataFrame({"subject": 1, "status": status, "rating": ratings, "count": [*old, *new]})


@pytest.mark.parametrize("verb", [jm.fit, jm.sample, lambda _, data: jm.analysis.roc(data)])
def test_a_reversed_scale_is_an_error_in_every_verb(verb, people):
    with pytest.raises(ValueError, match=r"scale=\(6, 1\)"):
        verb(UVSD(), people.assign(rating=7 - people["rating"]))


def test_a_small_sample_that_may_be_reversed_is_not_fitted_quietly():
    fit = jm.fit(EVSD(), counts([4, 2], [2, 4]))
    assert fit.table["mu"].item() < 0
    assert "lures are rated higher" in repr(fit)


def test_one_subject_below_chance_is_no_error(people):
    mixed = people.assign(
        rating=people["rating"].where(people["subject"] > 1, 7 - people["rating"])
    )
    fit, usual = jm.fit(UVSD(), mixed), jm.fit(UVSD(), people).table["mu"]
    np.testing.assert_allclose(fit.table["mu"], [-usual[0], *usual[1:]], 1e-4)
    assert not fit.notes


def test_a_rating_that_nobody_used_changes_no_estimate():
    gapped = jm.fit(UVSD(), counts([5, 8, 0, 15, 22, 40], [35, 25, 0, 12, 7, 3])).table
    closed = jm.fit(UVSD(), counts([5, 8, 15, 22, 40], [35, 25, 12, 7, 3])).table
    names = ["mu", "sigma", "mu_se", "loglik"]
    np.testing.assert_allclose(gapped[names], closed[names], 1e-4)


@pytest.mark.parametrize("model", [UVSD(), pytest.param(DPSD(), marks=pytest.mark.slow)], ids=repr)
def test_with_a_dozen_trials_no_absurd_estimate_is_called_converged(model):
    table = jm.fit(model, jm.simulate(model, Recognition(6), subjects=2000)).table
    assert table["mu"].abs().max() > 6
    converged = table[table["outcome"] == "converged"]
    assert len(converged) > 20
    assert converged[["mu", "mu_se"]].abs().max(axis=None) < 6
    assert converged.get("sigma", pd.Series([1])).between(0.05, 10).all()


@pytest.mark.parametrize(("old", "new"), [([0, 20], [15, 5]), ([4, 16], [20, 0])])
def test_a_rate_of_0_or_1_gives_no_d_prime_until_a_correction_is_chosen(old, new):
    data = counts(old, new)
    assert jm.fit(EVSD(), data).table["outcome"].item() == "unidentified"
    assert jm.analysis.yes_no(data)["d_prime"].isna().all()
    wanted = ndtri((old[1] + 0.5) / 21) - ndtri((new[1] + 0.5) / 21)
    assert jm.analysis.yes_no(data, correction="loglinear")["d_prime"].item() == pytest.approx(
        wanted
    )


def test_forced_choice_has_its_square_root_of_two():
    right = round(10_000 * ndtr(1 / np.sqrt(2)))
    data = pd.DataFrame({"subject": 1, "correct": [1, 0], "count": [right, 10_000 - right]})
    assert jm.analysis.forced_choice(data, 2)["d_prime"].item() == pytest.approx(1, abs=1e-3)
    assert jm.fit(EVSD(), data, ForcedChoice()).table["mu"].item() == pytest.approx(1, abs=1e-3)
