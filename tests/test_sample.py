import arviz_stats
import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer import MCMC, NUTS
from scipy.special import expit
from scipy.stats import binom, norm

import jaxmem as jm
from jaxmem.models import EVSD, UVSD, Minerva2, TwoHighThreshold
from jaxmem.tasks import Recognition

SHORT = {"chains": 2, "warmup": 200, "draws": 200}
pytestmark = pytest.mark.filterwarnings("ignore:treat this posterior")


@pytest.fixture(scope="module")
def posterior(people):
    return jm.sample(UVSD(), people, chains=2, warmup=200, draws=1000)


def test_the_result_is_labelled_for_arviz(posterior):
    draws = posterior["posterior"]
    assert draws["mu"].sizes == {"chain": 2, "draw": 1000, "subject": 12}
    assert draws["criteria"].dims == ("chain", "draw", "subject", "criteria_index")
    np.testing.assert_allclose(draws["sigma_median"], np.exp(draws["sigma_loc"]))
    assert (draws["mu_scale"] > 0).all()
    assert not posterior["sample_stats"]["diverging"].any()
    summary = arviz_stats.summary(posterior, var_names=["mu", "mu_loc", "mu_scale"])
    assert summary["r_hat"].astype(float).max() < 1.02


def test_pointwise_log_likelihoods_follow_from_the_draws(posterior, people):
    draw = posterior["posterior"].isel(chain=1, draw=7)
    mu, sigma, criteria = (draw[name].to_numpy() for name in ("mu", "sigma", "criteria"))
    z = np.stack([(criteria - mu[:, None]) / sigma[:, None], criteria], 1)
    terms = people["count"].to_numpy().reshape(24, 6) * np.log(
        np.diff(norm.cdf(z), prepend=0, append=1)
    ).reshape(24, 6)
    np.testing.assert_allclose(posterior["log_likelihood"]["count"][1, 7], terms.sum(1), rtol=1e-5)
    row = jm.compare({"uvsd": posterior}).iloc[0]
    assert row[["unit", "units", "likelihood"]].tolist() == ["trial", 12 * 256, "exact"]
    assert 20 < row["p_loo"] < 12 * 7


def test_predictive_draws_have_the_datas_shape_and_only_the_posteriors_follow_it(posterior):
    seen = posterior["observed_data"]["count"]
    misses = {}
    for group in ("posterior_predictive", "prior_predictive"):
        drawn = posterior[group]["count"]
        assert (drawn.sum("rating") == seen.sum("rating")).all()
        misses[group] = float(abs(drawn - seen).mean())
    assert misses["posterior_predictive"] < 5 < 10 < misses["prior_predictive"]


def test_a_saved_posterior_opens_whole(posterior, tmp_path):
    path = tmp_path / "posterior.nc"
    jm.save(posterior, path)
    assert jm.load(path).identical(posterior)
    with pytest.raises(FileExistsError):
        jm.save(posterior, path)
    doubtful = posterior.copy()
    doubtful.attrs["doubts"] = "the chains disagree"
    jm.save(doubtful, path, overwrite=True)
    with pytest.warns(UserWarning, match="the chains disagree"):
        jm.load(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ValueError, match="cannot be read as netCDF"):
        jm.load(path)
    assert list(tmp_path.iterdir()) == [path]


def test_shrinkage_beats_separate_fits(posterior, people):
    truth = people.drop_duplicates("subject")["true_sigma"].to_numpy()
    shrunk = posterior["posterior"]["sigma"].mean(["chain", "draw"]).to_numpy()
    separate = jm.fit(UVSD(), people).table["sigma"].to_numpy()
    assert np.mean((shrunk - truth) ** 2) < np.mean((separate - truth) ** 2)


def test_the_seed_decides_the_draws_and_a_short_run_warns(posterior, people):
    with pytest.warns(UserWarning, match="effective sample size"):
        again = jm.sample(UVSD(), people, chains=1, warmup=200, draws=50)
    np.testing.assert_array_equal(again["posterior"]["mu"], posterior["posterior"]["mu"][:1, :50])
    other = jm.sample(UVSD(), people, chains=1, warmup=200, draws=50, seed=1)
    assert (other["posterior"]["mu"] != again["posterior"]["mu"]).all()


@pytest.mark.slow
def test_a_hierarchy_matches_quadrature():
    people = jm.Population(sd={"detect_old": 0.8})
    data = jm.simulate(
        TwoHighThreshold(), Recognition(10, 2), subjects=5, counts=True, population=people
    )
    prior = {"detect_old": jm.Prior(0.4, sd=0.8, spread=0.9)}
    draws = jm.sample(TwoHighThreshold(), data, fixed="guessing", priors=prior, draws=4000)[
        "posterior"
    ]
    correct = data["count"].to_numpy().reshape(5, 4)[:, 1:3].sum(1)
    loc, scale, z = np.ix_(
        np.linspace(-4, 4, 161), np.arange(0.01, 4, 0.02), np.linspace(-6, 6, 121)
    )
    density = norm.pdf(loc, np.log(0.4 / 0.6), 0.8) * norm.pdf(scale, 0, 0.9)
    for n in correct:
        chance = binom.pmf(n, 20, (1 + expit(loc + scale * z)) / 2)
        density = density * (chance * norm.pdf(z)).sum(2, keepdims=True)
    density /= density.sum()
    for name, x in (("detect_old_loc", loc), ("detect_old_scale", scale)):
        mean = (density * x).sum()
        sd = (density * (x - mean) ** 2).sum() ** 0.5
        assert [draws[name].mean(), draws[name].std()] == pytest.approx([mean, sd], abs=0.05 * sd)


@pytest.mark.slow
def test_pooled_sampling_agrees_with_maximum_likelihood(people):
    row = jm.fit(EVSD(), people, by=None).table.iloc[0]
    mu = jm.sample(EVSD(), people, by=None)["posterior"]["mu"]
    assert mu.dims == ("chain", "draw")
    assert [mu.mean(), mu.std()] == pytest.approx([row["mu"], row["mu_se"]], abs=0.1 * row["mu_se"])


@pytest.mark.slow
def test_varied_and_shared_parameters_and_compound_ids():
    truth = UVSD(mu=jm.Levels("strength", {"weak": 0.7, "strong": 1.9}))
    data = jm.simulate(truth, Recognition(100, 3, 2), subjects=8, counts=True)
    data = data.assign(lab=(data["subject"] - 1) // 4, subject=(data["subject"] - 1) % 4)
    data = data.query("not (lab == 0 and subject == 0 and strength == 'weak')")
    options = {"by": ["lab", "subject"], "vary": {"mu": "strength"}, "shared": "sigma"}
    tree = jm.sample(UVSD(), data, **options, **SHORT)
    draws = tree["posterior"]
    assert arviz_stats.summary(tree, var_names="mu", kind="all")["mean"].isna().sum() == 1
    assert draws["mu"].sel(subject="0/0", strength="weak").isnull().all()
    assert draws["mu"].dims == ("chain", "draw", "subject", "strength")
    assert draws["subject"][5] == "1/1"
    assert draws["sigma"].dims == ("chain", "draw")
    medians = draws["mu_median"].sel(strength=["weak", "strong"]).mean(["chain", "draw"])
    np.testing.assert_allclose(medians, [0.7, 1.9], atol=0.2)


def test_minerva_recovers_its_group(task):
    people = jm.Population(sd={"learning_rate": 0.4})
    data = jm.simulate(Minerva2(), task, subjects=20, counts=True, population=people)
    tree = jm.sample(Minerva2(), data, task, **SHORT)
    found = tree["posterior"]["learning_rate"].mean(["chain", "draw"])
    truth = data.drop_duplicates("subject")["true_learning_rate"]
    assert np.corrcoef(found, truth)[0, 1] > 0.9
    assert abs(found.mean() - truth.mean()) < 0.02
    assert tree.attrs["likelihood"] == "numerical"


@pytest.mark.slow
def test_the_posterior_matches_a_hand_written_numpyro_model(people, x64):
    counts = people["count"].to_numpy().reshape(12, 2, 6)

    def by_hand():
        # Link coordinates: mu, log sigma, then the middle criterion between its log gaps.
        gap = np.log(0.5)
        centre, sd = np.array([1, np.log(1.25), gap, gap, 0.5, gap, gap]), np.r_[1, 0.4, [0.7] * 5]
        loc = numpyro.sample("loc", dist.Normal(centre, sd))
        scale = numpyro.sample("scale", dist.HalfNormal(np.r_[0.7, 0.3, [0.4] * 5]))
        x = loc + scale * numpyro.sample("z", dist.Normal(np.zeros((12, 7))))
        steps = np.array(
            [[-1, 0, 0, 0, 0], [-1, -1, 0, 0, 0], [0] * 5, [0, 0, 0, 1, 1], [0, 0, 0, 0, 1]]
        )
        criteria = x[:, 4:5] + jax.numpy.exp(x[:, 2:]) @ steps
        z = jax.numpy.stack([(criteria - x[:, :1]) / jax.numpy.exp(x[:, 1:2]), criteria], 1)
        p = jax.numpy.diff(jax.scipy.special.ndtr(z), prepend=0, append=1)
        numpyro.factor("counts", (counts * jax.numpy.log(p)).sum())

    mcmc = MCMC(
        NUTS(by_hand, target_accept_prob=0.9), num_warmup=1000, num_samples=8000, progress_bar=False
    )
    mcmc.run(jax.random.key(0))
    ours = jm.sample(UVSD(), people, draws=2000)["posterior"]
    for level, theirs in ((name, mcmc.get_samples()[name]) for name in ("loc", "scale")):
        found = np.dstack(
            [ours[f"{name}_{level}"] for name in ("mu", "sigma", "criteria")]
        ).reshape(-1, 7)
        np.testing.assert_allclose((found.mean(0) - theirs.mean(0)) / theirs.std(0), 0, atol=0.1)
        np.testing.assert_allclose(found.std(0), theirs.std(0), rtol=0.1)
