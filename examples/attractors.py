"""What the linear associator, BSB, the autoassociator and SDM are known for, simulated.

It saves attractors.png.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import jaxmem as jm
from jaxmem.models import BSB, SDM, Autoassociator, LinearAssociator
from jaxmem.tasks import Patterns, PrototypeLearning

NETWORKS = 100


def cross_talk(loads: list[int], units: int = 64) -> pd.DataFrame:
    """The cosine of the output with its target, for random pairs of length 1."""
    rng, found = np.random.default_rng(0), []
    for load in loads:
        pairs = rng.normal(size=(2, NETWORKS, load, units))
        cues, targets = pairs / np.linalg.norm(pairs, axis=-1, keepdims=True)
        output = jm.train(LinearAssociator(), Patterns(cues, targets)).probe(cues).output
        found.append(((output * targets).sum(-1) / np.linalg.norm(output, axis=-1)).mean())
    closed = (1 + (np.array(loads) - 1) / units) ** -0.5
    return pd.DataFrame({"simulated": found, "closed form": closed}, loads)


def categorical_perception(units: int = 8, steps: int = 16, trials: int = 50) -> pd.DataFrame:
    """Noisy probes along the arc between two orthogonal stored patterns."""
    rng = np.random.default_rng(0)
    first = rng.choice([-1.0, 1.0], (NETWORKS, units))
    flips = rng.permuted(np.tile([-1.0, 1.0], (NETWORKS, units // 2)), axis=1)
    stored = np.stack([first, first * flips], 1)
    angles = np.linspace(0, np.pi / 2, steps).repeat(trials)
    probes = np.c_[np.cos(angles), np.sin(angles)] @ stored / units**0.5
    probes += rng.normal(0, 0.1, probes.shape)
    answer = jm.train(BSB(probe_strength=0.1, cycles=500), Patterns(stored)).probe(probes)
    second = np.diff(answer.output @ stored.mT)[..., 0].reshape(NETWORKS, steps, trials) > 0
    # Two probes are told apart if they reach different corners. These are two steps apart.
    told = np.pad((second[:, 2:] != second[:, :-2]).mean((0, 2)), 1, constant_values=np.nan)
    latency = answer.steps.reshape(second.shape).mean((0, 2))
    return pd.DataFrame(
        {"identification": second.mean((0, 2)), "discrimination": told, "latency": latency}
    )


def prototypes() -> pd.DataFrame:
    """After 50 distortions of one prototype."""
    task = PrototypeLearning(1, exemplars=50, tests=10)
    return jm.train(Autoassociator(), task, networks=NETWORKS).table


def completion(missing: list[int], units: int = 24) -> pd.Series:
    """The share of the missing features that get the right sign, with four patterns learned."""
    stored = np.random.default_rng(0).choice([-1.0, 1.0], (NETWORKS, 4, units))
    training, found = jm.train(Autoassociator(), Patterns(stored, epochs=20)), {}
    for count in missing:
        output = training.probe(stored * (np.arange(units) >= count)).output
        found[count] = (output * stored > 0)[..., :count].mean()
    return pd.Series(found)


def restored(
    model: jm.Model, bits: int, words: int, flips: list[int], networks: int = NETWORKS,
    probes: int = 5,
) -> pd.Series:  # fmt: skip
    """The share of cues, each this many bits from a stored word, that are read back to it."""
    rng = np.random.default_rng(0)
    stored = rng.random((networks, words, bits), np.float32) < 0.5
    training = jm.train(model, Patterns(stored), networks=networks)
    wanted, found = stored[:, :probes], {}
    for count in flips:
        is_flipped = rng.random(wanted.shape).argsort(-1) < count
        found[count] = ((training.probe(wanted ^ is_flipped).output > 0) == wanted).all(-1).mean()
    return pd.Series(found)


def critical_distance(loads: list[int], flips: list[int]) -> pd.DataFrame:
    model = SDM(locations=10_000, radius=111)
    return pd.DataFrame({f"{load} words": restored(model, 256, load, flips) for load in loads})


if __name__ == "__main__":
    arc, flips = categorical_perception(), list(range(0, 121, 10))
    panels = [
        (cross_talk([1, 8, 32, 64, 128]), "Linear associator", "Pairs", "Cosine with the target"),
        (arc.drop(columns="latency"), "BSB", "Step from one pattern to the other", "Proportion"),
        (arc["latency"], "BSB", "Step from one pattern to the other", "Cycles to a corner"),
        (completion([2, 6, 12, 16, 20, 23]), "Autoassociator", "Missing, of 24", "Filled in"),
        (critical_distance([50, 100], flips), "SDM", "Bits flipped, of 256", "Restored"),
    ]  # fmt: skip
    figure, axes = plt.subplots(2, 3, figsize=(13, 8), layout="constrained")
    for ax, (table, title, x, y) in zip(axes.flat, panels, strict=False):
        print(title, table.round(3), sep="\n")
        colours = jm.plot.figures.COLOURS
        table.plot(ax=ax, style=["o-", "s--"], color=colours, title=title, xlabel=x, ylabel=y)
    strengths = prototypes().groupby("probe")["familiarity"].mean()[["prototype", "old", "new"]]
    print(strengths.round(3))
    strengths.plot.bar(
        ax=axes[1, 2], rot=0, title="Autoassociator", xlabel="Probe", ylabel="Familiarity"
    )
    figure.savefig("attractors.png", dpi=150)
