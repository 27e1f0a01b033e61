import jax.numpy as jnp
import pytest

import jaxmem as jm
from jaxmem.testing import check_model


def quick_or_slow(name):
    # Compiling the contract takes half a minute for a process model, so a few stand for the rest.
    quick = name in ("uvsd", "acte")
    return pytest.param(name, marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize("name", list(map(quick_or_slow, jm.models.ALL)))
def test_every_model_keeps_the_contract(name):
    check_model(jm.models.ALL[name]())


def test_infinite_criteria_keep_it():
    check_model(jm.models.EVSD(criteria=[-jnp.inf, 0, 0, 1, 1.5]))


@pytest.mark.slow
@pytest.mark.parametrize("zero_rate", [0, 1 / 3])
def test_minerva_keeps_it_with_mixed_lists(zero_rate):
    classes = {"weak": jm.tasks.Items(8, seconds=0.5), "strong": jm.tasks.Items(8, repetitions=2)}
    check_model(jm.models.Minerva2(zero_rate=zero_rate), jm.tasks.Recognition(classes=classes))


class Recency(jm.core.StepModel):
    slope: float = jm.param(0.5, jm.core.REAL, plausible=(0.1, 1.0))

    def start(self, study, lists):
        return self.slope * jnp.arange(study.length)[:, None] * jnp.ones((1, lists))

    def choose(self, state):
        return state

    def update(self, state, word):
        return state

    def stopping(self, recalled):
        return jnp.full(len(recalled), 0.2), jnp.full(len(recalled), 0.8)

    def uses(self, task):
        return {"slope": True}


class Fading(jm.core.TraceModel):
    half_life: float = jm.param(5.0, jm.core.SCALE, plausible=(2.0, 9.0))

    def retrieval(self, histories):
        return jm.core.Retrieval(0.5 ** (histories.ages[:, 0, -1] / self.half_life))

    def uses(self, task):
        return task.uses({"half_life": True}, {})


@pytest.mark.slow
def test_a_users_own_recall_models_keep_it():
    check_model(Recency(), jm.tasks.FreeRecall(5, lists=20))
    check_model(Fading(), jm.tasks.Retention())


class WrongSimulator(jm.models.EVSD):
    def target_evidence(self, key, noise):
        return 1.1 * noise + self.mu


class Unnormalised(jm.models.EVSD):
    def target_probabilities(self):
        return 0.99 * super().target_probabilities()


class Stepped(jm.models.EVSD):
    def target_probabilities(self):
        from jax.lax import stop_gradient

        return stop_gradient(super().target_probabilities())


class RoughEdge(jm.models.DPSD):
    def target_probabilities(self):
        return jm.models.DPSD.target_probabilities(self.replace(mu=jnp.sqrt(self.mu) ** 2))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (WrongSimulator, "simulator differs"),
        (Unnormalised, "sum to"),
        (Stepped, "finite differences"),
        (RoughEdge, "not finite on an edge"),
    ],
)
def test_a_broken_model_is_caught(model, cause):
    with pytest.raises(AssertionError, match=cause):
        check_model(model())
