import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom

import jaxmem as jm
from jaxmem.core.connectionist import Sizes
from jaxmem.models import ART1, BSB, HRN, SDM, SRN, Autoassociator, Backprop, LinearAssociator
from jaxmem.tasks import Patterns
from tests import connections

slow = pytest.mark.slow
SECRET = np.uint32([[1, 2], [3, 4]])


def trained(model, *patterns, **options):
    return jm.train(model, Patterns(*patterns, **options), networks=1, precision=np.float64)


def signs(*shape, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], shape)


def lane(weights, number):
    return {n: np.asarray(x)[..., number] for n, x in weights.items() if n != "momentum"}


@pytest.mark.parametrize(("rule", "decay"), [("hebbian", None), ("delta", 0.1)])
def test_the_linear_associator_follows_its_equations(rule, decay):
    cues, targets = signs(6, 5) / 5**0.5, signs(6, 3, seed=1)
    run = trained(LinearAssociator(rule=rule, learning_rate=0.7, decay=decay), cues, targets)
    matrix = connections.linear(cues, targets, 0.7, rule, decay or 0)
    assert_allclose(run.weights["weights"][0], matrix.T, atol=1e-12)
    assert_allclose(run.probe(cues).output[0], cues @ matrix.T, atol=1e-12)


@given(st.integers(0, 10**6))
def test_orthonormal_cues_are_recalled_exactly_in_any_order(seed):
    rng = np.random.default_rng(seed)
    cues, targets = np.linalg.qr(rng.normal(size=(5, 5)))[0], rng.normal(size=(5, 3))
    order = rng.permutation(5)
    found = trained(LinearAssociator(), cues[order], targets[order]).probe(cues).output[0]
    assert_allclose(found, targets, atol=1e-12)


def test_the_delta_rule_reaches_the_pseudoinverse_where_hebb_blends():
    rng = np.random.default_rng(0)
    cues, targets = rng.normal(0, 0.3, (4, 9)), rng.normal(size=(4, 3))
    run = trained(LinearAssociator(rule="delta"), cues, targets, epochs=500)
    assert_allclose(run.weights["weights"][0], np.linalg.pinv(cues) @ targets, atol=1e-9)
    blend = trained(LinearAssociator(), np.eye(9)[[0, 0]], targets[:2]).probe(np.eye(9)[:1])
    assert_allclose(blend.output[0, 0], targets[0] + targets[1])


@pytest.mark.parametrize(("gamma", "delta"), [(1, 0), (0.85, 0.15)])
def test_the_box_follows_its_equations(gamma, delta):
    stored, probes = signs(3, 8), np.random.default_rng(1).normal(size=(12, 8))
    model = BSB(persistence=gamma, clamping=delta, probe_strength=0.1, cycles=22)
    answer = trained(model, stored).probe(probes)
    matrix = stored.T @ stored / 8
    wanted = [connections.box(matrix, 0.1 * own, 0.2, gamma, delta, 22) for own in probes]
    for found, own in zip((answer.output, *answer[3:]), zip(*wanted, strict=True), strict=True):
        assert_allclose(found[0].astype(float), own, atol=1e-9)


def test_frequent_patterns_finish_sooner_and_the_origin_never_does():
    first, second = np.ones(8), np.tile([1.0, -1], 4)
    run = trained(BSB(probe_strength=0.05), [first, first, second])
    answer = run.probe([first, second, -second, 0 * first])
    assert_array_equal(answer.output[0], [first, second, -second, 0 * first])
    assert_array_equal(answer.steps[0, :3], np.ceil(np.log(20) / np.log([1.4, 1.2, 1.2])))
    assert_array_equal(answer.settled[0], [True, True, True, False])


def test_sparse_memory_reads_what_real_counters_would():
    cues, words, probes = ((signs(n, 40, seed=n) > 0).astype(int) for n in (30, 31, 5))
    run = trained(SDM(locations=300, radius=16), cues, words[:30])
    packed = run.weights["addresses"][0].reshape(2, -1)[:, :300].T.copy()
    addresses = np.unpackbits(packed.view(np.uint8), axis=1, bitorder="little")[:, :40]
    wanted = [connections.sparse(addresses, 16, cues, words[:30], own) for own in probes]
    assert_array_equal(run.probe(probes).output[0], wanted)
    assert np.abs(wanted).max() > 10


def test_sparse_memory_activates_a_binomial_share_and_reads_a_majority():
    word = signs(256)
    copies = word * np.where(np.random.default_rng(1).random((9, 256)) < 0.1, -1, 1)
    run = jm.train(SDM(locations=10_000, radius=111), Patterns(copies), networks=8)
    active = np.bitwise_count(run.weights["active"]).sum(-1).mean() / 10_000
    assert active == pytest.approx(binom.cdf(111, 256, 0.5), rel=0.04)
    assert (run.probe([word]).output[:, 0] == np.sign(copies.sum(0))).mean() > 0.995


def test_the_autoassociator_follows_its_equations():
    patterns, probes = signs(7, 10), signs(3, 10, seed=1) * (np.arange(10) > 2)
    run, matrix = trained(Autoassociator(), patterns), connections.autoassociator(patterns, 0.085)
    assert_allclose(run.weights["weights"][0], matrix.T, atol=1e-12)
    wanted = np.array([connections.settle(matrix, own) for own in probes])
    assert_allclose(run.probe(probes).output[0], wanted, atol=1e-12)
    assert_allclose(run.probe(probes).familiarity[0], (wanted * probes).mean(1), atol=1e-12)


@pytest.mark.parametrize(("rate", "activity"), [(0, 1 / 2), (0.85, 2 / 3)])
def test_its_activity_goes_from_a_half_to_two_thirds(rate, activity):
    pattern = signs(1, 10)
    answer = trained(Autoassociator(learning_rate=rate), pattern, epochs=60).probe(pattern)
    assert_allclose(answer.output[0], activity * pattern, atol=1e-5)


@pytest.mark.parametrize("momentum", [None, 0.9])
def test_back_propagation_follows_its_equations(momentum):
    cues, targets = signs(5, 6) > 0, signs(5, 3, seed=1) > 0
    start, end = (
        trained(Backprop(hidden=4, learning_rate=rate, momentum=momentum), cues, targets, epochs=4)
        for rate in (0, 0.5)
    )
    first = {name: own[0] for name, own in start.weights.items()}
    assert 0.2 < np.abs(first["input"]).max() < 0.3
    wanted = connections.backprop(first, [*cues] * 4, [*targets] * 4, 0.5, momentum or 0)
    for name, own in wanted.items():
        assert_allclose(end.weights[name][0], own, atol=1e-10)


def test_its_step_is_the_gradient_of_the_squared_error(x64):
    model, sizes = Backprop(hidden=4, learning_rate=np.ones(1)), Sizes(3, 2, 1, 1)
    cue, target = jnp.array([[1.0], [0], [1]]), jnp.array([[0.0], [1]])
    start = model.start(SECRET[:, :1], sizes, np.float64)

    def loss(weights):
        return ((model.answer(weights, cue[:, None], sizes).output[:, 0] - target) ** 2).sum() / 2

    slopes, end = jax.jit(lambda w: (jax.grad(loss)(w), model.learn(w, cue, target, 0)))(start)
    for name, slope in lane(slopes, 0).items():
        assert_allclose((start[name] - end[name])[..., 0], slope, atol=1e-10)


@pytest.mark.parametrize(("vigilance", "nodes"), [(0.6, [0, 0, 1]), (0.7, [0, 1, 2])])
def test_vigilance_sets_how_finely_art_divides(vigilance, nodes):
    inputs = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1]])
    run = trained(ART1(vigilance=vigilance, initial_weight=0.2), inputs)
    assert run.probe(inputs).hidden[0].argmax(1).tolist() == nodes


@given(st.integers(0, 10**6), st.floats(0.05, 1).map(lambda x: round(x, 2)))
def test_art_finds_the_nodes_that_a_serial_search_would(seed, vigilance):
    inputs = np.random.default_rng(seed).random((12, 7)) < 0.5
    inputs[:, 0] |= ~inputs.any(1)
    run = trained(ART1(vigilance=vigilance, nodes=6, initial_weight=0.125), inputs)
    nodes, templates = connections.art(inputs, vigilance, 6, 0.125)
    assert_array_equal(run.weights["templates"][0, :7].T, templates)
    assert (run.outcome[1] == "unsettled") == (None in nodes)


@pytest.mark.parametrize(
    ("model", "own"), [(SRN, {}), (HRN, {"hebbian_rate": 0.8, "decay": 0.2})], ids=["srn", "hrn"]
)
def test_a_recurrent_network_follows_its_equations(model, own, x64):
    model = model(hidden=5, learning_rate=0.3, **own).broadcast(2)
    start, words = model.start(SECRET, 4, np.float64), np.array([[0, 3], [2, 1], [1, 0], [2, 2]])
    end, lead, hidden = jax.jit(type(model).episode)(model, start, words, np.array([True, False]))
    for n in (0, 1):
        wanted = connections.episode(lane(start, n), words[:, n], n == 0, 0.3, *own.values())
        for name, weights in lane(end, n).items():
            assert_allclose(weights, wanted[0][name], atol=1e-12)
        assert_allclose(lead[n], wanted[1], atol=1e-12)
        assert_allclose(hidden[..., n], wanted[2], atol=1e-12)
