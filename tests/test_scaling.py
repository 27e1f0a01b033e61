import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import ndtr

import jaxmem as jm
from examples import scaling as example
from jaxmem import models
from jaxmem.models import MDS, MDSChoice, SimilarityBias, SimilarityChoice
from jaxmem.tasks import Generalization, Identification, Judgement, SameDifferent, VisualSearch
from tests import comparers

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("x64")
POINTS = np.random.default_rng(3).uniform(0, 3, (8, 2))
APART = cdist(POINTS, POINTS)
GRID = np.array(list(np.ndindex(4, 4)), float)


@jax.jit
def table(task, model):
    return task.probabilities(model)


def judged(model, coordinates=POINTS, **options):
    task = Judgement(coordinates=coordinates, pairs="all", **options)
    return np.array(jax.jit(task.mean_measure)(model)).reshape(len(coordinates), -1)


def long(matrix, name="distance"):
    first, second = np.indices(matrix.shape).reshape(2, -1) + 1
    return pd.DataFrame({"first": first, "second": second, name: matrix.ravel()}).query(
        "first != second"
    )


def test_the_choice_model_has_its_identities():
    model = SimilarityChoice(similarities=[0.5, 0.2, 0.1], bias=[0.5, 0.3, 0.2])
    p = np.array(table(Identification(3), model))
    np.testing.assert_allclose(
        np.sqrt(p * p.T / np.outer(p.diagonal(), p.diagonal())), model.matrix()
    )
    assert np.sqrt(p[0, 1] * p[1, 1] / (p[1, 0] * p[0, 0])) == pytest.approx(0.6)
    assert p[0, 1] * p[1, 2] * p[2, 0] == pytest.approx(p[0, 2] * p[2, 1] * p[1, 0])


def test_mds_choice_is_the_gcm_with_one_exemplar_in_each_category():
    bias, w = np.arange(1, 9) / 36, [0.7, 0.3]
    expected = comparers.gcm(POINTS, np.arange(1, 9), 2, w, 1.5, 2, bias)
    model = MDSChoice(coordinates=POINTS, attention=w, metric=1.5, gradient=2, bias=bias)
    np.testing.assert_allclose(table(Identification(8), model), expected, atol=1e-12)
    physical, task = (
        MDSChoice(physical=True, gaps=[1, 2, 3, 4, 5, 6]),
        Identification(coordinates=GRID),
    )
    np.testing.assert_allclose(
        task.bind(physical).space(task)[np.array([1, 6, 15])], [[0, 4], [1, 9], [6, 15]]
    )


def quasi_symmetry(counts):
    """The choice model's maximum, by iterative proportional fitting."""
    fitted = np.ones_like(counts, float)
    for _ in range(20_000):
        fitted *= counts.sum(1, keepdims=True) / fitted.sum(1, keepdims=True)
        fitted *= counts.sum(0) / fitted.sum(0)
        fitted *= (counts + counts.T) / np.maximum(fitted + fitted.T, 1e-300)
    return (counts * np.log(np.where(counts > 0, fitted / fitted.sum(1, keepdims=True), 1))).sum()


@slow
def test_the_choice_models_fit_all_twelve_matrices(reference):
    for _, data in jm.read(reference / "data/ident_confusions.csv").groupby("dataset"):
        free, spatial = (
            jm.fit(model, data, by=None) for model in (SimilarityChoice(), MDSChoice())
        )
        counts = data.pivot(index="stimulus", columns="response", values="count").to_numpy()
        assert free.total["loglik"] == pytest.approx(quasi_symmetry(counts), abs=0.02)
        assert spatial.total["failed"] == 0
        assert spatial.total["loglik"] < free.total["loglik"]
        assert spatial.total["parameters"] == 3 * len(counts) - 4


@slow
@pytest.mark.parametrize("transform", ["interval", "exponential", "monotone", None])
def test_ekmans_colours_form_a_circle(reference, transform):
    data = example.colours(reference / "data")
    if transform:
        points = jm.fit(MDS(transform=transform), data, by=None).model.coordinates
    else:
        points = jm.analysis.nonmetric_scaling(data).coordinates.to_numpy()
    hues = (points - points.mean(0)) @ [1, 1j]
    turns = np.angle(np.roll(hues, -1) / hues)
    assert abs(turns.sum()) == pytest.approx(2 * np.pi)
    assert (turns * np.sign(turns.sum()) > -0.02).all()
    assert np.abs(hues).std() < 0.15 * np.abs(hues).mean()


def test_labelled_judgements_on_any_scale_give_the_configuration():
    noise = np.random.default_rng(0).normal(0, 0.02, (8, 8))
    data = long(90 - 25 * (APART + noise), "similarity")
    data[["first", "second"]] = data[["first", "second"]].map(lambda n: "abcdefgh"[n - 1])
    fit = jm.fit(MDS(), data.sample(frac=1, random_state=0), by=None)
    np.testing.assert_allclose(pdist(fit.model.coordinates), 25 * pdist(POINTS), atol=1.5)
    assert fit.total["parameters"] == 15
    assert fit.table["outcome"][0] == "converged"
    ax = jm.plot.observed_predicted(fit.predict())
    assert np.corrcoef(ax.collections[0].get_offsets().T)[0, 1] > 0.999


@slow
def test_a_city_block_metric_is_found_with_its_axes():
    task = Judgement(8, 20)
    data = jm.simulate(MDS(coordinates=POINTS, metric=1, scatter=0.05), task)
    fit = jm.fit(MDS(), data, by=None, free="metric")
    assert fit.model.metric == pytest.approx(1, abs=0.05) or fit.model.metric > 5
    assert fit.total["parameters"] == 17
    held = jm.fit(MDS(metric=1), data, by=None).model.coordinates
    np.testing.assert_allclose(pdist(held, "cityblock"), pdist(POINTS, "cityblock"), atol=0.06)


@slow
def test_indscal_recovers_the_axes_and_each_subjects_weights():
    weights = np.random.default_rng(0).uniform(0.3, 2, (8, 2))
    data = jm.simulate(MDS(coordinates=POINTS, weights=weights, scatter=0.1), Judgement(8, 4))
    fit = jm.fit(MDS(), data, shared="coordinates", free="weights")
    assert set(fit.table["outcome"]) == {"converged"}
    assert fit.total["parameters"] == 12 + 8 * 4
    for found, true in ((fit.model.coordinates[0], POINTS), (fit.model.weights, weights)):
        assert np.abs(np.corrcoef(found.T, true.T)[:2, 2:]).max(1).min() > 0.99


@slow
def test_a_posterior_and_a_recovery_study_are_aligned():
    task = Identification(8, 400)
    data = jm.simulate(MDSChoice(coordinates=POINTS), task, subjects=4, counts=True)
    posterior = jm.sample(MDSChoice(), data, shared="coordinates")
    draws = posterior["posterior"]["coordinates"].to_numpy()
    assert not posterior.attrs["doubts"]
    assert draws.std((0, 1)).max() < 0.1
    assert procrustes(POINTS, draws.mean((0, 1)))[2] < 0.003
    turned = jm.Population(sd={}, median={"coordinates": POINTS[:, ::-1] + 5})
    study = jm.recover(MDSChoice(coordinates=POINTS), task, replicates=200, truth=turned)
    assert 0.85 < study.summary().filter(like="coordinates", axis=0)["coverage"].mean() < 0.95


@slow
def test_a_gauge_never_costs_likelihood():
    data = jm.simulate(
        SimilarityBias.hybrid(transform="ratio", row_bias=-np.linspace(0.5, 1, 10)),
        Judgement(10, 3),
    )
    ratio, interval = (
        jm.fit(SimilarityBias.hybrid(transform=own), data).total for own in ("ratio", "interval")
    )
    np.testing.assert_allclose(
        ratio[["loglik", "parameters"]], interval[["loglik", "parameters"]], 1e-5
    )
    features = np.hstack([own := np.array(list(np.ndindex(2, 2, 2))), 1 - own])
    task = Judgement(coordinates=features, measure="similarity", trials=20)
    weak = models.Contrast(common=0.1, first_only=0.05, second_only=0.05, scatter=0.1)
    fit = jm.fit(models.Contrast(), jm.simulate(weak, task), task, by=None)
    assert (fit.model.common, fit.total["parameters"]) == (pytest.approx(0.2, abs=0.02), 3)


def test_what_would_mix_up_stimuli_is_refused():
    tasks = {"day": {1: Judgement(list("abcd")), 2: Judgement(list("dcba"))}}
    with pytest.raises(ValueError, match="different orders"):
        jm.parameters(MDS(), tasks)
    with pytest.raises(ValueError, match="a common sensitivity"):
        jm.parameters(MDS(), shared="sensitivity")
    with pytest.raises(ValueError, match="both orders"):
        jm.fit(SimilarityBias(), long(APART).query("first < second"), by=None)
    data = pd.DataFrame({"subject": [1, 1, 1, 2, 2], "stimulus": list("abcab"), "response": "a"})
    with pytest.raises(ValueError, match="2 lacks stimulus 'c'"):
        jm.fit(SimilarityChoice(), data)


def test_procrustes_undoes_a_similarity_transform():
    moved = POINTS @ [[0.6, 0.8], [0.8, -0.6]] + 4
    np.testing.assert_allclose(jm.analysis.procrustes([moved, moved], POINTS)[1], POINTS)
    np.testing.assert_allclose(jm.analysis.procrustes(3 * moved, POINTS, scale=True), POINTS)


def test_nonmetric_scaling_uses_only_the_order():
    one, other = (
        jm.analysis.nonmetric_scaling(long(x), starts=2) for x in (APART, np.exp(APART**2))
    )
    np.testing.assert_allclose(one.coordinates, other.coordinates)
    assert one.stress < 1e-4 < jm.analysis.nonmetric_scaling(long(APART), 1, starts=2).stress
    assert procrustes(POINTS, one.coordinates)[2] < 0.02


def test_holmans_asymmetries_follow_the_biases_and_the_hybrid_has_none():
    row, column = np.random.default_rng(0).normal(size=(2, 8))
    found = judged(SimilarityBias(row_bias=row, column_bias=column), measure="similarity")
    np.testing.assert_allclose(found, 4 - APART + row[:, None] + column)
    hybrid, inside = SimilarityBias.hybrid([(1, 2)], row_bias=row, branches=[0.7]), np.arange(8) < 2
    np.testing.assert_allclose(
        judged(hybrid), APART + 0.7 * (inside[:, None] != inside) - row[:, None] - row
    )
    free = SimilarityBias(symmetric="free", dissimilarities=pdist(POINTS), row_bias=row)
    np.testing.assert_allclose(judged(free), APART - row[:, None] + row)


def test_the_contrast_model_is_asymmetric_and_its_ratio_is_jaccards():
    features = np.array(list(np.ndindex(2, 2, 2)))[1:]
    found, sizes = judged(models.Contrast(), features, measure="similarity"), features.sum(1)
    np.testing.assert_allclose(found - found.T, 0.3 * (sizes - sizes[:, None]), atol=1e-12)
    np.testing.assert_allclose(found.diagonal(), sizes)
    ratio = judged(
        models.Contrast(ratio=True, first_only=1, second_only=1), features, measure="similarity"
    )
    np.testing.assert_allclose(ratio, 1 - squareform(pdist(features, "jaccard")))


def test_density_adds_to_distance():
    density = np.exp(-APART / 0.8).sum(1) - 1
    model = models.DistanceDensity(first_density=0.4, second_density=0.1, bandwidth=0.8)
    np.testing.assert_allclose(judged(model), APART + 0.4 * density[:, None] + 0.1 * density)


def test_a_focal_stimulus_makes_centrality_and_reciprocity_high():
    paired = jm.analysis.nearest_neighbours(long(squareform(pdist([[0], [1], [5], [6]]))))
    assert (paired.centrality, paired.reciprocity) == (1, 1)
    star = jm.analysis.nearest_neighbours(
        long(-np.add.outer([0, 1, 2, 3], [0, 1, 2, 3]), "similarity")
    )
    assert (star.centrality, star.reciprocity) == (10 / 4, 7 / 4)


@pytest.mark.parametrize(("metric", "verdict"), [(2, "holds"), (0.5, "violated")])
def test_a_metric_below_one_breaks_the_triangle_inequality(metric, verdict):
    found = jm.analysis.corner_test(long(judged(MDS(metric=metric), GRID)), GRID)["verdict"]
    assert len(found) == 64
    assert set(found) - {"undecided"} == {verdict}


def gradient(model, gaps, **options):
    return np.array(table(Generalization(gaps, 0, **options), model.replace(peak=1, floor=0))[:, 1])


def test_consequential_regions_give_an_exponential_gradient():
    gaps, region = np.linspace(0, 1.2, 25), models.ConsequentialRegion
    np.testing.assert_allclose(gradient(region(size=1), gaps), np.exp(-2 * gaps))
    on_axis = np.column_stack([gaps, 0 * gaps])
    for name in ("erlang", "exponential", "uniform", "rising", "falling"):
        found = gradient(region(size=1, distribution=name), gaps)
        integrated = gradient(region(size=1, distribution=name, correlated=True), on_axis)
        np.testing.assert_allclose(found, integrated, atol=1e-6)
        assert np.diff(found).max() < 0 < np.diff(found, 2).min()
        assert min(np.abs(found - np.exp(-k * gaps)).max() for k in np.arange(1, 4, 0.05)) < 0.09
    np.testing.assert_allclose(gradient(region(size=2, distribution="fixed"), gaps), 1 - gaps / 2)
    corner = [[1, 0], [0.5, 0.5]]
    assert (
        np.ptp(gradient(region(), corner))
        < 1e-12
        < np.diff(gradient(region(correlated=True), corner))[0]
    )


def test_a_diffusing_trace_turns_from_exponential_to_gaussian():
    model, gaps = models.TraceDiffusion(decay=0.05, diffusion=0.2, reach=40), np.arange(9)
    during, after = gradient(model, gaps), gradient(model, gaps, exposure=3, delay=60)
    np.testing.assert_allclose(during, comparers.diffusion(0.05, 0.2, 500, 0, 40)[:9])
    np.testing.assert_allclose(after, comparers.diffusion(0.05, 0.2, 3, 60, 40)[:9])
    np.testing.assert_allclose(during[1] + 1 / during[1], 2 + 0.05 / 0.2)
    assert np.corrcoef(np.log(after), gaps**2)[0, 1] < -0.9999


def test_search_time_falls_with_distance_whichever_is_the_target():
    found = jm.predict(models.VisualSearch(), VisualSearch(coordinates=POINTS, pairs="all"))
    np.testing.assert_allclose(found["latency"].to_numpy().reshape(8, 8), 0.5 + 2 * np.exp(-APART))


def test_takane_and_sergents_likelihood_joins_choice_and_latency():
    model, task = (
        models.TakaneSergent(same_slope=0.4),
        SameDifferent(coordinates=POINTS, trials=1, latency=True),
    )
    responses = np.array(jax.jit(task.simulate)(model, jax.random.key(0)), float)
    (same, seconds), excess = (responses[0] - [1, 0]).T, APART.ravel() - 0.8
    median = 0.7 * np.exp(np.where(same, 0.4, -0.2) * excess)
    expected = np.log(ndtr((1 - 2 * same) * excess / 0.7)) + stats.lognorm.logpdf(
        seconds, 0.25, scale=median
    )
    assert jax.jit(task.log_prob)(model, responses) == pytest.approx(expected.sum())
    means = jm.predict(model, task).pivot(
        index=["first", "second"], columns="same", values="latency"
    )
    np.testing.assert_allclose(means, 0.7 * np.exp(np.outer(excess, [-0.2, 0.4]) + 0.25**2 / 2))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: MDS(coordinates=[1, 2, 3]), "must be a matrix"),
        (
            lambda: jm.predict(MDS(coordinates=POINTS), Judgement(6)),
            "has 8 × 2 values, but .* 6 × 2",
        ),
        (lambda: jm.predict(MDS(coordinates=POINTS), Judgement(coordinates=POINTS)), "only one"),
        (lambda: jm.fit(MDS(), long(0 * APART), by=None), "every distance is the same"),
        (
            lambda: jm.fit(MDS(), long(APART), Judgement(8, pairs="unordered"), by=None),
            "lacks the pair 2, 1",
        ),
        (lambda: jm.fit(MDS(), long(APART, "rating"), by=None), "columns that imply one"),
        (lambda: jm.fit(models.Contrast(), long(APART), by=None), "features of 0 and 1"),
        (lambda: jm.fit(MDSChoice(), jm.simulate(MDSChoice()), loss="squares"), "no mean to fit"),
        (
            lambda: jm.fit(MDSChoice(), jm.simulate(MDSChoice()).eval("response = response + 1")),
            "must be one of",
        ),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_a_labs_file_of_confusions_reads_like_a_clean_one(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Letters\n\nStimulus;Response;Count\nb;b;8\nb;d;2\n;;\nd;b;1\nd;d;9\n"
    )
    data = jm.read(tmp_path / "a.csv")
    assert jm.counts(data, Identification(["b", "d"]), by=None).tolist() == [[[8, 2], [1, 9]]]
    np.testing.assert_allclose(
        jm.plot.confusions(data).images[0].get_array(), [[0.8, 0.2], [0.1, 0.9]]
    )


def test_labels_in_a_figure_stay_text():
    ax = jm.plot.configuration(
        [POINTS, POINTS + 0.1], [r"$\bad$", *"bcdefgh"], categories=[0, 1] * 4
    )
    ax.figure.canvas.draw()
    np.testing.assert_allclose(ax.texts[0].xy, POINTS[0] + 0.05)
