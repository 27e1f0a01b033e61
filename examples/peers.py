"""SAM and CMR, fitted hierarchically to free recall, with their posterior predictions.

Run ``python examples/peers.py FILE [DRAWS [MODEL ...]]``, for a table in Psifr's format with lists
of one length. It saves peers.png.
"""

import sys

import arviz_stats
import matplotlib.pyplot as plt

import jaxmem as jm

# The table does not record the pace. Another value would only rescale SAM's a, b and c.
SECONDS = 2

data, draws = jm.read(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1000
task = jm.tasks.FreeRecall(int(data.query("trial_type == 'study'")["position"].max()), SECONDS)
# PEERS has more contiguity than SAM gives at any b, so its likelihood only levels off above b = 2.
# With 28 lists each, the spread between people in two of CMR's rates mixes slowly.
settings = {
    "SAM": {"fixed": {"pair_strength": 2}},
    "CMR": {"shared": ["primacy_decay", "stop_growth"]},
}
posteriors = {}
for name in sys.argv[3:] or ["SAM", "CMR"]:
    posterior = jm.sample(
        getattr(jm.models, name)(),
        data,
        task,
        chains=2,
        warmup=draws // 4,
        draws=draws,
        predictive=40,
        **settings[name],
    )
    posteriors[name], attrs = posterior, posterior.attrs
    group = [name for name, x in posterior["posterior"].data_vars.items() if x.ndim == 2]
    group = [own for own in group if not own.endswith("_loc")]
    print(f"\n{name}: R-hat {attrs['worst_r_hat']:.3f}, ESS {attrs['worst_ess']:.0f}, ", end="")
    print(f"{int(posterior['sample_stats']['diverging'].sum())} divergences")
    print(arviz_stats.summary(posterior, group, ci_prob=0.9).to_string(), flush=True)
print(jm.compare(posteriors).to_string())

predicted = {name: jm.analysis.predicted_trials(own) for name, own in posteriors.items()}
figure, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
for ax, kind in zip(axes, ["serial_position", "first_recall", "lag_crp"], strict=True):
    measure = getattr(jm.analysis, kind)
    tables = {name: measure(own, by=["draw", "subject"]) for name, own in predicted.items()}
    getattr(jm.plot, kind)({"Data": measure(data)} | tables, ax)
figure.savefig("peers.png", dpi=120)
