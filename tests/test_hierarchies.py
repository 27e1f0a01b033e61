"""Formulas, correlations and items in posteriors, against models written by hand."""

import re
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from jax.scipy.special import log_ndtr
from numpyro.infer import MCMC, NUTS
from scipy.stats import beta, kstest

import jaxmem as jm
from jaxmem.models import ALL, EVSD, UVSD
from jaxmem.tasks import Recognition

slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("error:treat this posterior")
STEPS = "chain", "draw"


def trials(subjects=14, items=24):
    """Simulated yes/no trials with effects of subjects, items, a condition and a covariate."""
    rng = np.random.default_rng(0)
    subject, item = np.indices((subjects, items)).reshape(2, -1)
    old, deep = (subject + item) % 2, item // 2 % 2
    age = rng.normal(0, 1, subjects)
    ease = rng.normal(0, 0.6, items)
    own = rng.normal(0, 0.5, subjects)
    mu = 1 + 0.6 * deep + 0.3 * age[subject] + own[subject] + ease[item]
    said = rng.normal(old * mu) > 0.5 + 0.6 * own[subject]
    columns = {"subject": subject, "item": item, "deep": deep, "age": age[subject]}
    return pd.DataFrame(columns | {"status": np.where(old, "old", "new"), "rating": 1 + said})


def by_hand(model):
    kernel = NUTS(model, target_accept_prob=0.95)
    mcmc = MCMC(kernel, num_warmup=1000, num_samples=8000, progress_bar=False)
    mcmc.run(jax.random.key(0))
    return mcmc.get_samples()


def assert_agree(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    ours = ours.reshape(-1, *theirs.shape[1:])
    np.testing.assert_allclose((ours.mean(0) - theirs.mean(0)) / theirs.std(0), 0, atol=0.08)
    np.testing.assert_allclose(ours.std(0), theirs.std(0), rtol=0.08)


@slow
@pytest.mark.parametrize(("correlated", "items"), [(False, True), (True, False)])
def test_a_mixed_model_matches_numpyro(correlated, items, x64):
    data = trials()
    subject, item, deep, age = (data[x].to_numpy() for x in ("subject", "item", "deep", "age"))
    old, sign = (data["status"] == "old").to_numpy(), 2 * data["rating"].to_numpy() - 3
    centre, sd = np.array([1, 0.2, 0, 0.5]), np.array([1, 0.5, 0.4, 0.7])

    def model():
        loc = numpyro.sample("loc", dist.Normal(centre, sd))
        scale = numpyro.sample("scale", dist.HalfNormal(np.array([0.7, 0.5, 0.4])))
        lower = numpyro.sample("lower", dist.LKJCholesky(3, 2.0)) if correlated else jnp.eye(3)
        z = numpyro.sample("z", dist.Normal(np.zeros((14, 3))))
        own = numpyro.deterministic("own", scale * (z @ lower.T))[subject]
        mu = loc[0] + own[:, 0] + (loc[1] + own[:, 1]) * deep + loc[2] * age
        if items:
            spread = numpyro.sample("spread", dist.HalfNormal(0.9))
            ease = spread * numpyro.sample("w", dist.Normal(np.zeros(24)))
            mu += numpyro.deterministic("ease", ease)[item]
        numpyro.factor("said", log_ndtr(sign * (old * mu - loc[3] - own[:, 2])).sum())

    priors = {
        "mu": jm.Prior(item_spread=0.9),
        "mu[Intercept]": jm.Prior(1, sd=1),
        "mu[deep]": jm.Prior(0.2, sd=0.5, spread=0.5),
        "mu[age]": jm.Prior(0, sd=0.4),
    }
    formula = "mu ~ deep + age" + " + (1 | item)" * items
    options = {"vary": formula, "priors": priors, "correlated": correlated, "draws": 3000}
    ours, theirs = jm.sample(EVSD(), data, **options)["posterior"], by_hand(model)
    for level in ("loc", "scale"):
        assert_agree(np.dstack([ours[f"{x}_{level}"] for x in ("mu", "criteria")]), theirs[level])
    assert_agree(ours["criteria"], theirs["loc"][:, 3:] + theirs["own"][..., 2])
    if correlated:
        assert_agree(
            ours["correlation"], (theirs["lower"] @ theirs["lower"].mT)[:, [1, 2, 2], [0, 0, 1]]
        )
    if items:
        assert_agree(ours["mu_item_scale"], theirs["spread"])
        assert_agree(ours["mu_item_effect"], theirs["ease"])


def test_the_prior_on_correlations_is_lkj(people):
    tree = jm.sample(
        UVSD(), people.query("subject == 1"), correlated=True, method="prior", predictive=2000
    )
    assert "posterior" not in tree.children
    for pair in tree["prior"]["correlation"][0].T[::5]:
        assert kstest((pair + 1) / 2, beta(1 + 7 / 2, 1 + 7 / 2).cdf).pvalue > 0.001


@slow
def test_a_formulas_prior_does_not_depend_on_coding_or_units():
    data = trials().assign(months=lambda x: 400 + 12 * x["age"])
    options = {"method": "prior", "predictive": 4000, "shared": "mu"}
    spreads = [
        jm.sample(EVSD(), data, vary={"mu": formula}, **options)["prior"]["mu"].std(STEPS)
        for formula in ("~ deep + age", "~ 0 + C(deep) + months")
    ]
    np.testing.assert_allclose(*spreads, rtol=0.06)


@slow
@pytest.mark.parametrize("name", jm.models.RECOGNITION)
def test_default_priors_predict_plausible_people(name, task, people):
    tree = jm.sample(ALL[name](), people, task, method="prior", predictive=300)
    counts = tree["prior_predictive"]["count"].to_numpy().reshape(-1, 2, 6) / 128
    above = counts[:, 0, ::-1].cumsum(1)[:, ::-1] - counts[:, 0] / 2
    areas = (above * counts[:, 1]).sum(1)
    low, middle, high = np.quantile(areas, [0.05, 0.5, 0.95])
    assert low < 0.7 < 0.8 < high
    assert 0.6 < middle < 0.9
    assert (areas > 0.995).mean() < 0.1
    assert (counts.mean(1).max(1) > 0.9).mean() < 0.1


@slow
@pytest.mark.parametrize("name", ["uvsd", "dpsd", "twohighthreshold", "minerva2", "rem"])
def test_awkward_subjects_all_work(name, task):
    model = ALL[name]()
    data = jm.simulate(model, task, subjects=10, counts=True, population=jm.Population())
    counts = data["count"].to_numpy().reshape(10, 12).copy()
    counts[0], counts[1] = [0, 0, 0, 0, 0, 128, 128, 0, 0, 0, 0, 0], np.tile(counts[1, 6:], 2)
    data = data.assign(count=counts.ravel())
    with warnings.catch_warnings(action="ignore"):
        tree = jm.sample(model, data, task)
    # A perfect performer may lie beyond a table, which is a fair warning.
    assert not re.search("R-hat|effective|diverged", tree.attrs["doubts"])
    found = tree["posterior"][model.sensitivity].mean(STEPS).to_numpy()
    assert found[0] == found.max()
    assert found[1] < np.median(found) / 2
    alone = jm.sample(model, data.query("subject == 5"), task)
    assert alone["posterior"][model.sensitivity].sizes["subject"] == 1


@slow
def test_a_formula_predicts_a_condition_that_a_subject_missed():
    truth = EVSD(mu=jm.Levels("strength", {"weak": 0.7, "strong": 1.9}))
    data = jm.simulate(truth, Recognition(100, 3), subjects=10, counts=True)
    data = data.query("not (subject == 1 and strength == 'weak')")
    mu = jm.sample(EVSD(), data, vary="mu ~ strength")["posterior"]["mu"]
    assert mu.sel(subject=1, strength="weak").mean() == pytest.approx(0.7, abs=0.3)
    row = jm.fit(EVSD(), data, vary="mu ~ strength").table.iloc[0]
    assert np.isnan(row["mu[weak]"])
    assert row["mu[strong]"] == pytest.approx(1.9, abs=0.5)


@slow
def test_variational_inference_is_close_to_nuts(task):
    data = jm.simulate(UVSD(), task, subjects=150, counts=True, population=jm.Population())
    exact, quick = (jm.sample(UVSD(), data, method=x)["posterior"].dataset for x in ("nuts", "svi"))
    for name in ("mu", "mu_loc", "sigma_loc", "criteria_loc", "mu_scale"):
        sd = exact[name].std(STEPS)
        assert (abs(quick[name].mean(STEPS) - exact[name].mean(STEPS)) / sd).max() < 0.3
        np.testing.assert_allclose(quick[name].std(STEPS), sd, rtol=0.25)


@slow
def test_ranks_are_uniform_with_a_formula_and_items():
    options = {"covariates": {"age": np.arange(8)}, "correlated": True, "replicates": 120}
    study = jm.recover(
        EVSD(), Recognition(12, 3), vary="mu ~ age + (1 | item)", method="sample", **options
    )
    first = study.table.drop_duplicates(["replicate", "parameter"]).groupby("parameter")["rank"]
    assert {"mu_loc[age]", "mu_item_scale", "correlation[criteria_1, criteria_2]"} < set(
        first.groups
    )
    assert first.apply(lambda ranks: kstest(ranks, "uniform").pvalue).min() > 0.001
