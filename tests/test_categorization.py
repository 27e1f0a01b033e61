import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit, ndtr

import jaxmem as jm
from examples import categorization as example
from jaxmem.models import FLMP, GCM, DecisionBound, Prototype
from jaxmem.tasks import Categorization, OldNew, randomization
from jaxmem.testing import check_model
from tests import comparers

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("x64")
SQUARE = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])


@jax.jit
def table(task, model):
    return task.probabilities(model)


def test_the_gcm_equals_catlearn(reference):
    for _, own in pd.read_csv(reference / "reference/gcm_reference.csv").groupby("set"):
        row, categories = own.iloc[0], own["trained_category"].map({"A": 1, "B": 2}).fillna(0)
        model = GCM(
            sensitivity=row.c, attention=row.filter(regex=r"w\d").to_numpy(float), metric=row.r,
            gradient=row.p, response_scaling=row.gamma, bias=[row.bias_A, 1 - row.bias_A],
        )  # fmt: skip
        found = jm.predict(model, Categorization(own.filter(regex=r"x\d"), categories))
        np.testing.assert_allclose(
            found.query("response == 1")["probability"], own["p_A"], atol=1e-12
        )


@given(st.integers(0, 10**6))
def test_the_gcm_equals_numpy_for_any_values(seed):
    rng, categories = np.random.default_rng(seed), np.array([1, 2, 3, 1, 2, 0, 0])
    points, w, bias = rng.normal(size=(7, 3)), *rng.dirichlet([1] * 3, 2)
    (c, r, p, gamma), times = rng.uniform(0.5, 3, 4), rng.uniform(0.5, 3, 7)
    model = GCM(sensitivity=c, attention=w, metric=r, gradient=p, bias=bias, response_scaling=gamma)
    with jax.enable_x64(True):
        found = table(Categorization(points, categories, frequencies=times), model)
    expected = comparers.gcm(points, categories, c, w, r, p, bias, gamma, times)
    np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize(
    ("r", "p", "c"), [(1, 1, 2), (2, 1, 2), (2, 2, 2), (1.5, 1.2, 2), (2, 2, 3000)]
)
def test_many_exemplars_give_the_same_in_blocks(r, p, c):
    rng = np.random.default_rng(0)
    points, categories = rng.random((1300, 3)), rng.integers(3, size=1300)
    model = GCM(sensitivity=c, metric=r, gradient=p)
    expected = comparers.gcm(points, categories, c, [1 / 3] * 3, r, p, [0.5, 0.5])
    np.testing.assert_allclose(
        table(Categorization(points, categories), model), expected, atol=1e-9
    )


def test_the_context_and_prototype_models_order_two_items_oppositely():
    context = GCM.context([0.3] * 4)
    np.testing.assert_allclose(table(Categorization(), context)[:2, 0], [0.7120, 0.8478], atol=5e-5)
    ideal = Prototype(sensitivity=context.sensitivity, metric=1, prototypes=[[1] * 4, [0] * 4])
    np.testing.assert_allclose(table(Categorization(), ideal)[:2, 0], [0.9174, 0.5], atol=5e-5)


def test_prototypes_cannot_do_exclusive_or_but_exemplars_can():
    task = Categorization(SQUARE, [1, 2, 2, 1])
    np.testing.assert_allclose(table(task, Prototype(gradient=2)), 0.5)
    np.testing.assert_allclose(table(task, GCM(sensitivity=1e4))[:, 0], [1, 0, 0, 1], atol=1e-12)


def test_strength_is_frequency_and_its_scale_moves_only_recognition():
    twice = Categorization(SQUARE[[0, 1, 2, 3, 0]], [1, 1, 2, 0, 1])
    task, strong = Categorization(SQUARE, [1, 1, 2, 0]), GCM(strengths=[2, 1, 1])
    np.testing.assert_allclose(table(task, strong), table(twice, GCM())[:4])
    np.testing.assert_allclose(table(task, GCM(strengths=[6, 3, 3])), table(task, strong))
    np.testing.assert_allclose(table(task, strong.replace(sensitivity=0))[:, 0], 0.75)
    familiarity = np.exp(-3 * np.sqrt(((SQUARE[:, None] - SQUARE[:3]) ** 2).mean(-1))) @ [2, 1, 1]
    old = OldNew(SQUARE, [1, 1, 2, 0])
    np.testing.assert_allclose(table(old, strong)[:, 1], familiarity / (familiarity + 1.5))
    normal = strong.replace(recognition="normal")
    np.testing.assert_allclose(table(old, normal)[:, 1], ndtr((familiarity - 1.5) / 0.5))


@pytest.mark.parametrize("precise", [True, False])
def test_extremes_have_finite_values_and_gradients(precise):
    task = Categorization(trials=1)
    with jax.enable_x64(precise):
        slope = jax.jit(jax.value_and_grad(lambda m, t: t.log_prob(m, np.ones((1, 16), int))))
        for c, r, w in [
            (0, 2, [0.25] * 4),
            (1e6, 2, [0.25] * 4),
            (3, 0.5, [1, 0, 0, 0]),
            (1e4, 3, [0, 0, 1, 0]),
        ]:
            found = slope(task.bind(GCM(sensitivity=c, metric=r, attention=w)), task)
            assert all(np.isfinite(x).all() for x in jax.tree.leaves(found))


def test_attention_at_zero_has_its_true_slope():
    task = Categorization(SQUARE, [1, 2, 1, 2])

    def accuracy(w):
        return table(task, GCM(metric=1, attention=jax.numpy.stack([1 - w, w])))[0, 0]

    assert jax.grad(accuracy)(0.0) == pytest.approx(
        float(accuracy(1e-7) - accuracy(0.0)) / 1e-7, 1e-4
    )


@slow
def test_nosofskys_estimates_are_reproduced(reference):
    found = example.nosofsky(reference / "data").loc[["size", "angle"]].iloc[:, :3]
    np.testing.assert_allclose(
        found.to_numpy(float), [[0.10, 1.60, 0.50], [0.98, 3.20, 0.43]], atol=0.01
    )


@slow
def test_the_exemplar_bound_reproduces_the_fit_to_faces(reference):
    faces = pd.read_csv(reference / "data/cat_nosofsky1991_faces.csv")
    first = np.ceil(80 * faces["p_cat1_learners"])
    data = example.counted(faces.assign(count_cat1=first, count_cat2=80 - first), ["stimulus"])
    task = Categorization(faces.filter(regex=r"x\d"), faces["trained_category"])
    row = jm.fit(DecisionBound(bound="exemplar"), data, task, by=None).table.iloc[0]
    found = row[["sensitivity", "attention_1", "attention_3", "offset", "criterion_noise"]]
    np.testing.assert_allclose(
        found.to_numpy(float), [2.546, 0.371, 0.611, -0.079, 1.154], atol=0.005
    )


@slow
def test_a_hierarchical_gcm_converges_on_kruschkes_subjects(reference):
    posterior = example.kruschke(reference / "data")
    assert posterior["posterior"]["attention"].shape == (4, 1000, 40, 2)
    assert not posterior.attrs["doubts"]


@slow
def test_a_fit_does_not_depend_on_the_units_of_the_coordinates():
    task = Categorization(trials=100)
    data, pixels = jm.simulate(GCM(), task), Categorization(300 * task.coordinates, task.categories)
    near, far = (jm.fit(GCM(), data, own).table.iloc[0] for own in (task, pixels))
    assert far["outcome"] == "converged"
    assert 300 * far["sensitivity"] == pytest.approx(near["sensitivity"], 1e-4)


@slow
def test_a_space_is_carried_from_identification_to_categorization_and_recognition():
    grid = np.array(list(np.ndindex(3, 3))) * [1.0, 0.6]
    confusions = jm.simulate(
        jm.models.MDSChoice(coordinates=grid, metric=1), jm.tasks.Identification(9, 3000)
    )
    start = jm.models.MDSChoice(coordinates=list(np.ndindex(3, 3)), metric=1)
    space, categories = (
        jm.fit(start, confusions, by=None).model.coordinates,
        [1, 1, 0, 1, 0, 2, 0, 2, 2],
    )
    true, found = (
        {
            "task": {
                "sort": Categorization(own, categories, 3000),
                "know": OldNew(own, categories, 3000),
            }
        }
        for own in (grid, space)
    )
    data = jm.simulate(GCM(metric=1, attention=[0.7, 0.3]), true, counts=True)
    row = jm.fit(GCM(metric=1), data, found).table.iloc[0]
    np.testing.assert_allclose(
        row[["attention_1", "sensitivity", "criterion"]].to_numpy(float), [0.7, 3, 1.5], 0.08
    )


def test_optimal_attention_ignores_an_irrelevant_dimension():
    task = Categorization(list(np.ndindex(2, 2, 2)), [1, 1, 2, 2, 2, 2, 1, 1])
    found = jm.analysis.optimal_attention(GCM(metric=1), task)
    np.testing.assert_allclose(found, [0.5, 0.5, 0], atol=1e-3)


def test_the_flmp_adds_logits():
    task = Categorization(list(np.ndindex(3, 2)), responses=2)
    found = np.array(table(task, FLMP(truth=[0.8, 0.5, 0.1, 0.7, 0.2]))[:, 0]).reshape(3, 2)
    np.testing.assert_allclose(found[:2, 0], [0.9032, 0.7], atol=5e-5)
    np.testing.assert_allclose(np.diff(np.diff(logit(found)), axis=0), 0, atol=1e-9)


@slow
def test_single_factor_trials_identify_each_truth():
    task, truth = (
        Categorization(list(np.ndindex(3, 3))[1:], trials=5000, responses=2),
        [0.5, 0.8, 0.9, 0.5, 0.3, 0.6],
    )
    data = jm.simulate(FLMP(truth=truth, absent=0), task, counts=True)
    fit = jm.fit(FLMP(absent=0), data, task, by=None)
    np.testing.assert_allclose(fit.model.truth, truth, atol=0.02)
    assert fit.total["parameters"] == 4


def test_with_equal_covariances_the_optimal_bound_is_linear():
    task = randomization([[0, 0], [2, 1]], [[1, 0.5], [0.5, 2]], 300)
    np.testing.assert_allclose(np.cov(task.coordinates[:300].T, ddof=0), [[1, 0.5], [0.5, 2]])
    normal = np.linalg.solve([[1, 0.5], [0.5, 2]], [2, 1])
    expected = ndtr((task.coordinates - [1, 0.5]) @ normal / np.linalg.norm(normal) / 0.3)
    for model in (DecisionBound(bound="optimal"), DecisionBound(normal=normal, offset=0)):
        np.testing.assert_allclose(table(task, model.replace(noise=0.3))[:, 1], expected, atol=1e-4)
    nearest = table(task, DecisionBound(bound="minimum_distance", noise=1e-6))[:, 1]
    np.testing.assert_allclose(nearest, (task.coordinates - [1, 0.5]) @ [2, 1] > 0, atol=1e-9)


def test_a_transfer_item_does_not_move_a_bound():
    model, more = DecisionBound(normal=[1, 0], offset=0.1), np.r_[SQUARE, [[9, 0]]]
    found = table(Categorization(more, [1, 1, 2, 2, 0]), model)[:4]
    np.testing.assert_allclose(found, table(Categorization(SQUARE, [1, 1, 2, 2]), model))


def test_a_tables_index_names_its_stimuli():
    stimuli = pd.DataFrame({"stimulus": [3, 1, 2], "x": [0.0, 1, 2], "category": [1, 1, 2]})
    indexed = stimuli.set_index("stimulus")
    assert Categorization(indexed[["x"]], indexed["category"]).rows()[0] == {"stimulus": 3}
    with pytest.raises(ValueError, match="different orders"):
        Categorization(indexed[["x"]], indexed["category"].sort_index())
    with pytest.raises(ValueError, match="make it the index"):
        Categorization(stimuli[["stimulus", "x"]], stimuli["category"])


def test_independent_decisions_guess_where_they_disagree():
    found = table(
        Categorization(SQUARE, [1, 0, 0, 2]), DecisionBound(bound="independent", noise=0.01)
    )
    np.testing.assert_allclose(found[:, 1], [0, 0.5, 0.5, 1], atol=1e-9)


@slow
@pytest.mark.parametrize(
    "options",
    [
        *(
            {"bound": own}
            for own in ("minimum_distance", "independent", "bilinear", "optimal", "exemplar")
        ),
        {"bound": "bilinear", "inside": 1},
        {"bound": "quadratic", "coefficients": [-1, 0, 0, 1, 0.3, 1], "noise": 1.0},
        {"bound": "quadratic", "coefficients": [0, 0.2, 0, 1, 0, -1], "criterion_noise": 0.2},
        {"bound": "exemplar", "noise": 0.5},
    ],
    ids=str,
)
def test_each_bound_agrees_with_its_percepts(options):
    task = randomization(covariances=[np.eye(2), [[0.5, 0.2], [0.2, 2]]], size=8)
    check_model(
        DecisionBound(**options),
        Categorization(task.coordinates, task.categories, 100),
        trials=200_000,
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: GCM(attention=[0.5, 0.6]), "attention must be probabilities that sum to 1"),
        (lambda: jm.predict(GCM(attention=[0.5, 0.5])), "attention has 2 values, but .* needs 4"),
        (lambda: Categorization([[0, 1], [np.nan, 1]], [1, 2]), "stimulus 2 has no coordinates"),
        (lambda: Categorization(SQUARE, [1, 2, 1, 2, 1]), "stimulus 5 has no coordinates"),
        (lambda: Categorization(SQUARE, [1, 2]), "stimulus 3 has no categories"),
        (lambda: Categorization(SQUARE, [0, 1, 0, 1]), "numbered from 1"),
        (lambda: jm.predict(GCM(), Categorization(SQUARE, [1, 3, 0, 1])), "category 2 has none"),
        (lambda: jm.fit(GCM(), jm.simulate(GCM())), "needs the coordinates"),
        (
            lambda: jm.fit(GCM(), jm.simulate(GCM()), Categorization(SQUARE, [1, 1, 2, 2])),
            "stimulus 5 has no coordinates",
        ),
        (
            lambda: jm.fit(
                GCM(), jm.simulate(GCM()).eval("response = response - 1"), Categorization()
            ),
            "off the scale",
        ),
        (lambda: DecisionBound(bound="optimal", normal=[1, 0]), "normal plays no part"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
