import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import gamma, ndtr

import jaxmem as jm
from jaxmem.models import GRT, MDS, AshbyPerrin, Ennis, ProbabilisticMDS
from jaxmem.ops import bivariate_normal_cdf
from jaxmem.tasks import FactorialIdentification, Judgement, SameDifferent, Triangle
from jaxmem.testing import check_model

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("x64")
with_slopes = jax.jit(jax.value_and_grad(bivariate_normal_cdf, (0, 1, 2)))
SPREADS = {"axis_sds": [[1, 0.5], [0.7, 1.4]], "correlations": [[0.5], [-0.3]]}


@jax.jit
def table(task, model):
    return task.probabilities(model)


@given(st.floats(-6, 6), st.floats(-6, 6), st.floats(-0.99, 0.99))
def test_the_bivariate_normal_cdf_equals_its_integral(x, y, rho):
    def density(r):
        return np.exp(-(x * x + y * y - 2 * r * x * y) / (2 - 2 * r * r)) / (
            2 * np.pi * np.sqrt(1 - r * r)
        )

    with jax.enable_x64(True):
        value, slopes = with_slopes(x, y, rho)
    assert value == pytest.approx(
        ndtr(x) * ndtr(y) + integrate.quad(density, 0, rho, epsabs=1e-13)[0], abs=1e-10
    )
    assert slopes[0] == pytest.approx(stats.norm.pdf(x) * ndtr((y - rho * x) / np.sqrt(1 - rho**2)))
    assert slopes[2] == pytest.approx(density(rho))


@pytest.mark.parametrize("precise", [True, False])
def test_it_is_finite_at_perfect_correlations_and_infinite_limits(precise):
    cases = {
        (0.3, 1.0, 1.0): ndtr(0.3),
        (0.3, 1.0, -1.0): ndtr(0.3) - ndtr(-1),
        (0.0, 0.0, 1.0): 0.5,
        (np.inf, 1.0, 0.5): ndtr(1),
    }
    with jax.enable_x64(precise):
        for case, expected in cases.items():
            value, slopes = with_slopes(*case)
            assert value == pytest.approx(expected, abs=1e-4)
            assert np.isfinite(slopes).all()


def test_grt_cells_are_the_masses_of_rectangles():
    model = GRT(
        sd_a=[1, 2, 1, 1], correlation=[0.2, -0.6, 0, 0], gaps_a=[0.8], mean_a=[0, 0.5, 1, 1]
    )
    found = table(FactorialIdentification(ratings=(3, 2)), model)
    normal = stats.multivariate_normal([0.5, 0.6], [[4, -1.2], [-1.2, 1]])
    assert found[1, 3] == pytest.approx(normal.cdf([0.8, 30], lower_limit=[0, 0]), abs=1e-6)
    np.testing.assert_allclose(found.sum(1), 1)


@pytest.fixture(scope="module")
def thomas(reference):
    return jm.read(reference / "data/grt_2x2.csv").query("dataset.str.startswith('thomas')")


@pytest.mark.parametrize("every", [False, pytest.param(True, marks=slow)])
def test_grt_fits_at_least_as_well_as_mdsdt(reference, thomas, every):
    peer = pd.read_csv(reference / "reference/grt_reference.csv")
    for (a, b, rho), own in list(peer.groupby(["PS_x", "PS_y", "PI"], sort=False))[
        : 12 if every else 1
    ]:
        correlations = {"none": "free", "same_rho": "equal", "all": "none"}[rho]
        model = GRT(separable_a=bool(a), separable_b=bool(b), correlations=correlations)
        found = jm.fit(model, thomas, by="dataset").table
        gains = found["loglik"].to_numpy() - own["loglik_raw_counts"]
        assert 0 <= gains.min() <= gains.max() < 0.5
        assert found["parameters"].tolist() == own["n_par"].tolist()


@slow
def test_grt_fits_larger_designs(reference):
    data = dict(list(jm.read(reference / "data/grt_multilevel.csv").groupby("dataset")))
    for name, parameters in (("thomas15b", 45), ("wo89xt", 22)):
        fit = jm.fit(GRT(), data[name], by=None)
        assert (fit.table["outcome"][0], fit.total["parameters"]) == ("converged", parameters)
        assert len(jm.plot.grt(fit).texts) == len(fit.model.correlation)


def test_empty_cells_give_a_finite_fit_that_is_flagged():
    data = jm.simulate(
        GRT(correlation=[1, -1, 0, 0], mean_a=[0, 0, 9, 1], mean_b=[0, 0, 0, 1]), counts=True
    )
    row = jm.fit(GRT(), data).table.iloc[0]
    assert row["g2"] < 0.2
    assert row["outcome"] in ("boundary", "unidentified")
    assert row["correlation_1"] > 0.99


@pytest.fixture(scope="module")
def observers():
    """Dimension a is not separable, and only the last stimulus has a correlation."""
    model = GRT(mean_a=[-0.8, -0.3, 0.8, 0.3], correlation=[0, 0, 0, 0.6])
    return jm.simulate(model, FactorialIdentification(trials=400), subjects=300, counts=True)


def test_the_tests_reject_only_what_is_false(observers):
    found = jm.analysis.sampling_independence(observers)
    rates = (found["p"] < 0.05).groupby([found["stimulus_a"], found["stimulus_b"]]).mean()
    np.testing.assert_allclose(rates, [0.05, 0.05, 0.05, 1], atol=0.035)
    first = observers["count"][:4].to_numpy().reshape(2, 2)
    assert found["p"][0] == pytest.approx(stats.chi2_contingency(first, correction=False).pvalue)
    found = jm.analysis.marginal_invariance(observers)
    np.testing.assert_allclose(
        (found["p"] < 0.05).groupby(found["dimension"]).mean(), [1, 0.05], atol=0.03
    )


@slow
def test_nested_comparisons_find_the_true_assumptions(observers):
    data = observers.query("subject <= 4")
    found = jm.analysis.grt_hierarchy(data)
    assert found.index[0] == "PS(b) free correlations"
    fits = {"null": jm.fit(GRT(separable_b=True), data), "full": jm.fit(GRT(), data)}
    assert jm.compare(fits, null="null").loc["full", "p"] == pytest.approx(found["p"].iloc[0])
    each = jm.analysis.grt_hierarchy(data, per_subject=True).query("model == @found.index[0]")
    assert each["lr"].sum() == pytest.approx(found["lr"].iloc[0])


def test_the_triangular_test_equals_sensr(reference):
    peer = pd.read_csv(reference / "reference/sensr_psychometric_reference.csv").query(
        "method == 'triangle'"
    )
    found = jm.predict(Ennis(sensitivity=peer["d_prime"].to_numpy())).query(
        "first == 1 and correct == 1"
    )
    np.testing.assert_allclose(found["probability"], peer["p_correct"], atol=1e-6)


@slow
def test_the_differencing_rule_equals_sensrs_fits(reference):
    task = SameDifferent(coordinates=[0, 1], pairs=[(1, 1), (1, 2)])
    for _, row in pd.read_csv(reference / "reference/sensr_samediff_fits.csv").iterrows():
        data = pd.DataFrame(
            {"first": 1, "second": [1, 1, 2, 2], "same": [1, 0, 1, 0], "count": row.to_numpy()[:4]}
        )
        found = jm.fit(Ennis(rule="differencing"), data, task, by=None).table.iloc[0]
        expected = row[["tau", "d_prime", "se_d_prime", "loglik"]]
        np.testing.assert_allclose(
            found[["criterion", "sensitivity", "sensitivity_se", "loglik"]].to_numpy(float),
            expected,
            1e-3,
        )


def test_a_useless_dimension_makes_the_triangular_test_harder():
    line, plane = Triangle(), Triangle(coordinates=[[0, 0], [1, 0]])
    np.testing.assert_allclose(
        [table(line, Ennis(sensitivity=d))[0, 1] for d in (0, 1, 2)],
        [1 / 3, 0.4180, 0.6048],
        atol=5e-5,
    )
    flat = Ennis(sensitivity=2, axis_sds=[[1, 1e-3]] * 2)
    assert table(plane, flat)[0, 1] == pytest.approx(0.6048, abs=0.002)
    assert table(plane, flat.replace(axis_sds=np.ones((2, 2))))[0, 1] < 0.58


def test_exponential_similarity_looks_gaussian_under_perceptual_noise():
    def powers(sd, reach):
        gaps = np.linspace(0, reach, 12)
        task = SameDifferent(coordinates=gaps, pairs=[(1, n + 1) for n in range(12)])
        same = np.array(table(task, Ennis(sensitivity=1, sd=sd))[:, 1])
        return np.polyfit(np.log(gaps[1:]), np.log(-np.log(same[1:] / same[0])), 1)[0]

    assert powers(1e-4, 3) == pytest.approx(1, abs=0.01)
    assert powers(1.5, 4) == pytest.approx(2, abs=0.05)
    found = table(SameDifferent(coordinates=[0, 1]), Ennis(sensitivity=0.7, sd=1.3 / 2**0.5))
    assert found[1, 1] == pytest.approx(0.4127, abs=5e-5)


@slow
@pytest.mark.parametrize(
    ("model", "task"),
    [
        (Ennis(**SPREADS), Triangle(coordinates=[[0, 0], [1, 0.5]])),
        (Ennis(), Triangle(coordinates=[[0, 0, 0], [1, 0.5, 1]])),
        (Ennis(sds=[0.5, 1.5]), Triangle()),
        (Ennis(**SPREADS), SameDifferent(coordinates=[[0, 0], [1, 0.5]], trials=200)),
        (Ennis(**SPREADS, gradient=2), SameDifferent(coordinates=[[0, 0], [1, 0.5]], trials=200)),
        (Ennis(metric=1), SameDifferent(coordinates=[[0, 0], [1, 0.5]], trials=200)),
        (ProbabilisticMDS(**SPREADS), Judgement(coordinates=[[0, 0], [1, 0.5]], trials=200)),
        (
            GRT(correlation=[0.9, -0.5, 0, 0.3, 0, 0]),
            FactorialIdentification((3, 2), ratings=(4, 3)),
        ),
    ],
)
def test_each_likelihood_agrees_with_its_percepts(model, task):
    check_model(model, task, trials=1_000_000)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_hefners_distances_are_noncentral_chi_square(dimensions):
    points = np.outer([0, 0, 1.5], np.eye(dimensions)[0])
    task, model = (
        Judgement(coordinates=points, pairs=[(1, 2), (1, 3)]),
        ProbabilisticMDS(sds=[0.3, 0.4, 0.1]),
    )
    judgements, variances = np.array([0.6, 1.1]), np.array([0.25, 0.1])
    density = (
        2
        * judgements
        / variances
        * stats.ncx2.pdf(judgements**2 / variances, dimensions, [0, 22.5])
    )
    found = jax.jit(task.log_prob)(model, np.stack([[1, 1], judgements], -1)[None])
    assert found == pytest.approx(np.log(density).sum(), abs=1e-4)
    mean = np.sqrt(0.5) * gamma((dimensions + 1) / 2) / gamma(dimensions / 2)
    assert jax.jit(task.mean_measure)(model)[0] == pytest.approx(mean, 1e-4)


@slow
def test_mackays_density_equals_an_integral_round_the_circle():
    task, angles = (
        Judgement(coordinates=[[0, 0], [1, 0.5]], pairs=[(2, 1)]),
        np.arange(400) * np.pi / 200,
    )
    normal = stats.multivariate_normal([1, 0.5], [[1.49, 0.25 - 0.294], [0.25 - 0.294, 2.21]])
    for d in (0.05, 1.0, 7.0):
        expected = 2 * np.pi * d * normal.pdf(d * np.c_[np.cos(angles), np.sin(angles)]).mean()
        assert jax.jit(task.log_prob)(
            ProbabilisticMDS(**SPREADS), np.array([[[1, d]]])
        ) == pytest.approx(np.log(expected), abs=2e-4)


@slow
def test_deterministic_scaling_swaps_two_hexagons_that_probabilistic_scaling_recovers():
    hexagon = np.exp(1j * np.pi * np.arange(6) / 3)
    points = np.r_[0.5 * hexagon, hexagon].view(float).reshape(12, 2)
    truth = ProbabilisticMDS(coordinates=points, sds=[1.3] * 6 + [0.05] * 6)
    data = jm.simulate(truth, Judgement(12, 30, pairs="unordered"))

    def ratio(found):
        radii = np.linalg.norm(found - np.mean(found, 0), axis=1)
        return radii[:6].mean() / radii[6:].mean()

    assert ratio(jm.analysis.nonmetric_scaling(data, starts=3).coordinates.to_numpy()) > 1.3
    assert ratio(jm.fit(MDS(transform="ratio"), data, by=None).model.coordinates) > 1.3
    fit = jm.fit(ProbabilisticMDS(), data, by=None)
    assert ratio(fit.model.coordinates) == pytest.approx(0.5, abs=0.15)
    np.testing.assert_allclose(fit.model.sds, truth.sds, 0.3)


@slow
def test_equal_variances_can_be_tested_against_unequal_ones():
    data = jm.simulate(ProbabilisticMDS(sds=[0.1, 0.5] * 4))
    fits = {own: jm.fit(ProbabilisticMDS(covariance=own), data) for own in ("common", "isotropic")}
    test = jm.compare(fits, null="common").loc["isotropic"]
    assert (test["df"], test["p"] < 1e-6) == (7, True)


def test_overlap_sets_similarity_at_a_fixed_distance():
    task = Judgement(coordinates=[[0, 0], [2, 0]], measure="similarity")
    judge = jax.jit(task.mean_measure)
    np.testing.assert_allclose(judge(AshbyPerrin(sd=0.8)), 10 * ndtr(-1.25))
    np.testing.assert_allclose(
        judge(AshbyPerrin(axis_sds=[[2, 0.5]] * 2, correlations=[[0]] * 2)), 10 * ndtr(-0.5), 1e-3
    )
    normals = [
        stats.multivariate_normal(*x)
        for x in (([0, 0], [[1, 0.25], [0.25, 0.25]]), ([2, 0], [[0.49, -0.294], [-0.294, 1.96]]))
    ]
    draws = [own.rvs(400_000, 0) for own in normals]
    shares = [(normals[1 - n].logpdf(x) > normals[n].logpdf(x)).mean() for n, x in enumerate(draws)]
    np.testing.assert_allclose(judge(AshbyPerrin(**SPREADS)) / 10, shares, atol=0.002)
    assert abs(shares[0] - shares[1]) > 0.01
