"""A mixed-effects analysis of simulated data, from the prior to a comparison of posteriors."""

import arviz_stats

import jaxmem as jm

task = jm.tasks.Recognition(list_length=32, ratings=6, lists=2)
people = jm.Population(
    median={"mu": jm.Levels("depth", {"deep": 1.6, "shallow": 0.9})}, effect_sd={"mu": 0.15}
)
data = jm.simulate(jm.models.UVSD(), task, subjects=30, counts=True, population=people)
data["age"] = 20 + data["subject"] * 7 % 50  # It has no effect.
formula = "mu ~ depth + age + (1 + depth | subject)"

prior = jm.sample(jm.models.UVSD(), data, vary=formula, method="prior", predictive=1000)
print("Before the data:", prior["prior"]["mu_median"].quantile([0.05, 0.95]).to_numpy().round(1))

posteriors = {
    "depth": jm.sample(jm.models.UVSD(), data, vary=formula),
    "no effect": jm.sample(jm.models.UVSD(), data, pool="depth"),
}
print(arviz_stats.summary(posteriors["depth"], var_names=["mu_loc", "mu_scale", "correlation"]))
print(jm.compare(posteriors).round(1).to_string())
