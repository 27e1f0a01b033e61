import jax
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import jaxmem as jm
from examples import categorization as example
from jaxmem.models import ALCOVE, FLMP, GCM, ConfiguralCue, RationalCategorization, ShepardKannappan
from jaxmem.ops.lanes import shuffles
from jaxmem.tasks import Categorization, CategoryLearning, five_four, six_types
from tests import comparers

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("x64")
CUBE = np.array(list(np.ndindex(2, 2, 2)), float)
ORDER = np.random.default_rng(0).integers(8, size=60)
TYPE_IV = np.array([1, 1, 1, 2, 1, 2, 2, 2])
SCATTERED = np.random.default_rng(1).normal(size=(8, 3)), np.array([1, 2, 3, 1, 2, 3, 0, 1])


@jax.jit
def table(task, model):
    return task.probabilities(model)


def test_alcove_equals_catlearn(reference):
    for _, own in pd.read_csv(reference / "reference/alcove_reference.csv").groupby("type"):
        shown = own[["x1", "x2", "x3"]].to_numpy() @ [4, 2, 1]
        task = CategoryLearning(CUBE, own["category"].groupby(shown).first(), order=shown + 1)
        found = jm.predict(ALCOVE(), task).query("response == 1")["probability"]
        np.testing.assert_allclose(found, own["p_category1"], atol=1e-12)


@pytest.mark.parametrize(("r", "q"), [(1, 1), (2, 1)])
def test_alcove_equals_numpy_with_three_categories_and_a_transfer_item(r, q):
    model = ALCOVE(sensitivity=1.5, learning_rate=0.2, attention_rate=0.02, metric=r, gradient=q)
    expected = comparers.alcove(*SCATTERED, ORDER, 1.5, 2, 0.2, 0.02, r, q)
    np.testing.assert_allclose(
        table(CategoryLearning(*SCATTERED, order=ORDER + 1), model), expected, atol=1e-9
    )


def test_only_attention_lets_alcove_learn_type_two_before_type_four():
    tasks = six_types(25, orders=16)["type"]
    attending, fixed = (
        [float(table(tasks[n].averaged(), model)[:, 1].mean()) for n in (2, 4)]
        for model in (ALCOVE(), ALCOVE(attention_rate=0))
    )
    np.testing.assert_allclose([attending, fixed], [[0.86, 0.83], [0.80, 0.83]], atol=0.012)


@slow
def test_alcove_fitted_to_the_six_types_orders_them(reference):
    fit = example.six_types(reference / "data")
    errors = 1 - fit.predict().groupby("type")["predicted_correct"].mean()
    assert errors[1] < errors[2] < errors[[3, 4, 5]].min() <= errors[[3, 4, 5]].max() < errors[6]
    assert fit.total["rmse"] < 0.045


def test_the_configural_cue_model_equals_its_network():
    found = table(
        CategoryLearning(CUBE, TYPE_IV, order=ORDER + 1), ConfiguralCue(learning_rate=0.35)
    )
    np.testing.assert_allclose(
        found[:, 0], comparers.configural_cue(CUBE, TYPE_IV, ORDER, 0.05, 2.5)
    )


def test_exclusive_or_needs_conjunctions():
    curve = six_types(orders=8)["type"][2].averaged()
    assert table(curve, ConfiguralCue())[-1, 1] > 0.9
    assert table(curve, ConfiguralCue(conjunctions=False))[-1, 1] < 0.51


def test_shepard_and_kannappans_network_generalizes_and_then_discriminates():
    model, levels = ShepardKannappan(size=4, learning_rate=1, response_scaling=5), np.arange(7)

    def outputs(order):
        found = table(
            CategoryLearning(levels, [1, 2, 0, 0, 0, 0, 0], order=order, transfer=1), model
        )[-7:]
        return np.log(found[:, 0] / found[:, 1]) / 5

    assert np.corrcoef(np.log(outputs([1])[:5]), levels[:5])[0, 1] < -0.99
    np.testing.assert_allclose(outputs([1, 2] * 30)[:2], [1, -1], atol=1e-3)


def test_the_rational_model_equals_numpy():
    task, model = CategoryLearning(CUBE, TYPE_IV, order=ORDER + 1), RationalCategorization()
    np.testing.assert_allclose(
        table(task, model), comparers.rational(CUBE, TYPE_IV, ORDER, 0.3, 1, 0.1)
    )
    found = table(CategoryLearning(*SCATTERED, order=ORDER + 1), model)
    np.testing.assert_allclose(found, comparers.rational(*SCATTERED, ORDER, 0.3, 1, 0.1, 0.25))


@slow
def test_the_rational_model_finds_andersons_clusters():
    items = np.array(
        [list(map(int, own)) for own in ["11111", "10101", "01011", "00000", "01000", "10110"]]
    )
    task = CategoryLearning(items[:, :4], items[:, 4] + 1, order=range(1, 7))
    found = RationalCategorization(coupling=0.5, label_prior=1).clusters(task)
    assert found.tolist() == [1, 1, 2, 3, 3, 1]


def test_the_rational_models_limits_are_the_context_model_and_the_flmp():
    test = Categorization()
    task = CategoryLearning(test.coordinates, test.categories, order=range(1, 10), transfer=1)
    model = RationalCategorization(feature_prior=0.5, label_prior=1e-25, predicts_new=False)
    context = table(test, GCM.context([0.5 / 1.5] * 4))
    np.testing.assert_allclose(table(task, model.replace(coupling=0))[9:], context, atol=1e-9)
    ones = np.array([test.exemplars[test.categories[:9] == k].sum(0) for k in (1, 2)])
    match = (np.stack([[[5], [4]] - ones, ones], -1) + 0.5) / np.array([6, 5])[:, None, None]
    odds = table(test, FLMP(truth=(match[0] / match.sum(0)).ravel())) * np.array([5, 4])
    prototypes = table(task, model.replace(coupling=1 - 1e-9))[9:]
    np.testing.assert_allclose(prototypes, odds / odds.sum(1, keepdims=True), atol=1e-7)
    assert np.abs(prototypes - context).max() > 0.1


@pytest.fixture(scope="module")
def learners():
    task = five_four(6, frequencies=[2] + [1] * 15)
    return task, jm.simulate(ConfiguralCue(), task, subjects=400)


def test_each_subject_has_a_random_order_within_each_block(learners):
    shown = learners[1]["stimulus"].to_numpy().reshape(400, -1)
    assert (np.sort(shown[:, :60].reshape(-1, 10)) == [1, *range(1, 10)]).all()
    assert (np.sort(shown[:, 60:]) == np.arange(1, 17)).all()
    np.testing.assert_allclose(np.bincount(shown[:, 60])[1:] / 400, 1 / 16, atol=0.045)
    assert learners[1].query("stimulus > 9")["correct"].isna().all()


@slow
def test_a_gradient_reaches_the_coordinates_and_tasks_can_be_mapped():
    def score(points):
        return CategoryLearning(points, SCATTERED[1], order=ORDER + 1).probabilities(
            ALCOVE(sensitivity=1)
        )[-1, 0]

    change = np.random.default_rng(2).normal(size=(8, 3))
    above, below = jax.jit(jax.vmap(score))(
        np.stack([SCATTERED[0] + x * change for x in (1e-6, -1e-6)])
    )
    slope = (jax.jit(jax.grad(score))(SCATTERED[0]) * change).sum()
    assert slope == pytest.approx(float(above - below) / 2e-6, 1e-4)


def test_every_order_of_a_pass_is_as_likely():
    secret = jax.random.bits(jax.random.key(0), (2, 2000), np.uint32)
    orders = np.array(shuffles(secret, 1, 60, 5)).T.reshape(-1, 5)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 120
    assert chisquare(counts).pvalue > 0.001


def test_the_predicted_curve_is_that_of_simulated_subjects(learners):
    curve = jm.predict(ConfiguralCue(), learners[0]).query("correct == 1")["probability"]
    np.testing.assert_allclose(
        learners[1].groupby("block")["correct"].mean()[:6], curve, atol=0.025
    )


@slow
def test_a_fit_uses_each_subjects_own_order_and_skips_a_missing_response(learners):
    task, data = learners[0], learners[1].query("subject <= 60")
    data = data.assign(response=data["response"].where(data["trial"] != 3)).sample(
        frac=1, random_state=0
    )
    fit = jm.fit(ConfiguralCue(), data, task, by=None)
    assert fit.total["trials"] == 60 * 75
    assert fit.notes == ("left out: 60 trials with no response",)
    assert abs(fit.table["learning_rate"][0] - 0.2) < 3 * fit.table["learning_rate_se"][0]
    own = data.query("subject == 1").sort_values("trial")
    alone = jm.fit(ConfiguralCue(), own, task, by=None)
    expected = jm.predict(alone.model, five_four(order=own["stimulus"][:60])).query(
        "trial != 3 and trial <= 60"
    )
    np.testing.assert_allclose(
        alone.predict().query("trial <= 60")["probability"], expected["probability"]
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data.query("trial != 5"), "follows a missing one"),
        (lambda data: data.eval("trial = (trial - 1) % 10 + 1"), "comes twice"),
        (lambda data: data.eval("stimulus = stimulus + 1"), "has no coordinates"),
        (lambda data: data.eval("response = 3 - response"), "disagrees with the task's categories"),
        (lambda data: data.eval("block = (block + 1) // 2"), "in blocks of 10"),
        (lambda data: data.drop(columns="trial"), "column 'trial'"),
    ],
)
def test_a_broken_run_is_refused(learners, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        jm.fit(ConfiguralCue(), spoil(learners[1]), learners[0])
