import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import linregress, norm, ttest_1samp

import jaxmem as jm
from jaxmem.models import EVSD, UVSD, Minerva2
from jaxmem.tasks import Items, Recognition

YES_NO = Recognition(60, 2)
MU = {("weak", "lax"): 0.7, ("strong", "lax"): 1.4, ("weak", "firm"): 0.9, ("strong", "firm"): 1.6}
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def data():
    truth = EVSD(mu=jm.Levels(("strength", "bias"), MU))
    table = jm.simulate(truth, YES_NO, subjects=12, counts=True, population=jm.Population())
    return table.assign(age=20 + table["subject"] * 7 % 40, group=table["subject"] % 2)


@pytest.fixture(scope="module")
def additive(data):
    return jm.fit(EVSD(), data, vary={"mu": "~ strength + bias + age"})


def probit(rows, columns):
    """Yes/no signal detection is a probit regression. Gives its weights and log-likelihood."""
    x, sign = np.column_stack(columns).astype(float), np.where(rows["rating"] == 2, 1, -1)
    counts = rows["count"].to_numpy() if "count" in rows else np.ones(len(rows))
    found = minimize(
        lambda w: -counts @ norm.logcdf(sign * (x @ w)), np.zeros(x.shape[1]), tol=1e-9
    )
    return found.x, -found.fun


def test_a_subjects_weights_are_those_of_a_probit_regression(data, additive):
    rows, row = data.query("subject == 3"), additive.table.iloc[2]
    old = rows["status"] == "old"
    terms = (
        old,
        old & (rows["strength"] == "weak"),
        old & (rows["bias"] == "lax"),
        -np.ones(len(rows)),
    )
    weights, loglik = probit(rows, terms)
    names = [f"mu_effect[{x}]" for x in ("Intercept", "strength[T.weak]", "bias[T.lax]")]
    np.testing.assert_allclose(row[[*names, "criteria_1"]].astype(float), weights, atol=1e-4)
    assert row[["loglik", "parameters"]].tolist() == pytest.approx([loglik, 4])
    assert row["mu[weak, lax]"] == pytest.approx(weights[:3].sum(), abs=1e-4)


def test_the_groups_effects_are_a_t_test_and_a_regression(data, additive):
    effects, table = additive.effects.set_index("term"), additive.table
    test = ttest_1samp(table["mu_effect[strength[T.weak]]"], 0)
    assert effects.loc["strength[T.weak]", ["p", "df"]].tolist() == pytest.approx([test.pvalue, 11])
    line = linregress(data.groupby("subject")["age"].first(), table["mu_effect[Intercept]"])
    found = effects.loc["age", ["estimate", "se", "p"]].tolist()
    assert found == pytest.approx([line.slope, line.stderr, line.pvalue])


@slow
def test_shared_effects_of_a_covariate_are_estimated_from_everyone(data):
    fit = jm.fit(EVSD(), data, vary="mu ~ strength * age", shared="mu", pool="bias")
    old, weak, age = data["status"] == "old", data["strength"] == "weak", data["age"] / 50
    own = [data["subject"] == subject for subject in range(1, 13)]
    weights, loglik = probit(data, [old, old & weak, old * age, (old & weak) * age, *own])
    np.testing.assert_allclose(fit.effects["estimate"] * [1, 1, 50, 50], weights[:4], atol=1e-3)
    assert fit.total[["loglik", "parameters"]].tolist() == pytest.approx([loglik, 16])


@slow
def test_the_coding_of_a_formula_changes_nothing_but_the_names(data):
    forms = "~ strength * bias", "~ 0 + strength:bias", "~ C(strength, Sum) * bias"
    fits = [jm.fit(EVSD(), data, vary={"mu": x}) for x in (*forms, ["strength", "bias"])]
    for fit in fits[1:]:
        columns = ["mu[weak, firm]", "loglik", "aic"]
        np.testing.assert_allclose(fit.table[columns], fits[0].table[columns], atol=1e-4)


@slow
def test_a_covariate_may_change_on_every_trial():
    rng = np.random.default_rng(0)
    old, lag = np.tile(np.arange(300) < 150, 3), rng.uniform(0, 200, 900)
    said = rng.normal(old * (2 - 0.006 * lag)) > 0.5
    table = pd.DataFrame({"subject": np.arange(900) // 300, "rating": 1 + said})
    table = table.assign(status=np.where(old, "old", "new"), lag=np.where(old, lag, np.nan))
    fit = jm.fit(EVSD(), table, vary={"mu": "~ lag"})
    weights, loglik = probit(table[:300], [old[:300], (old * lag / 100)[:300], -np.ones(300)])
    row = fit.table.iloc[0]
    assert [row["mu_effect[lag]"] * 100, row["loglik"]] == pytest.approx([weights[1], loglik], 1e-4)
    plain = jm.fit(EVSD(), table)
    test = jm.compare({"plain": plain, "lag": fit}, null="plain").loc["lag"]
    assert test["lr"] == pytest.approx(2 * (fit.total["loglik"] - plain.total["loglik"]))
    assert test["df"] == 3
    assert fit.predict()["count"].sum() == 900


@slow
def test_a_process_model_takes_a_formula_over_its_item_classes():
    task = Recognition(classes={1: Items(16), 2: Items(16)}, column="depth", lists=30)
    truth = Minerva2(learning_rate=jm.Levels("depth", {1: 0.35, 2: 0.65}))
    table = jm.simulate(truth, task, subjects=6, counts=True)
    by_level, by_line = (
        jm.fit(Minerva2(), table, task, vary={"learning_rate": x}) for x in ("depth", "~ depth")
    )
    columns = ["learning_rate[1]", "learning_rate[2]", "loglik"]
    np.testing.assert_allclose(by_line.table[columns], by_level.table[columns], atol=1e-3)
    assert by_line.effects["estimate"][1] == pytest.approx(2 * np.log(0.65 / 0.35), abs=0.2)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("~ strenght", "names 'strenght', but there is no such column"),
        ("~ 1 + (1 | word)", "names 'word', but there is no such column"),
        ("~ age + I(2 * age)", r"rank-deficient: 'I\(2 \* age\)'"),
        ("~ C(group) + C(subject)", "rank-deficient"),
        ("~ same", "rank-deficient: 'same' takes only one value"),
        ("~ np.log(group)", "not finite"),
        ("~ gaps", "'gaps', which is empty"),
        ("~ cue", "'cue', which is empty"),
        ("~ strength +* bias", "cannot be read"),
        ("~ rating", "what the model predicts"),
        ("sigma ~ age", "'sigma' before the ~"),
        ("~ age + (age | subject)", "constant within each"),
        ("~ 1 + (strength | subject)", "no overall effect"),
        ("~ strength + (strength | group)", "not supported"),
        ("~ 1 + (1 | bias)", "use jm.sample"),
        ("~ I((strength == 'weak') + age)", "mixes within- and between-subject"),
    ],
)
def test_a_bad_formula_gets_its_cause(data, formula, cause):
    table = data.assign(same=1, gaps=data["age"].where(data["subject"] > 1))
    table["cue"] = table["group"].where(table["bias"] == "lax")
    with pytest.raises(ValueError, match=cause):
        jm.fit(EVSD(), table, vary={"mu": formula}, pool=["strength", "bias", "cue"])


@slow
def test_a_missed_condition_costs_no_parameter_under_any_coding(data):
    table = data.query("not (subject <= 3 and strength == 'strong')")
    forms = "strength", "~ strength", "~ C(strength, Sum)"
    fits = [jm.fit(EVSD(), table, vary={"mu": form}, pool="bias") for form in forms]
    for fit in fits:
        assert fit.table["parameters"].tolist() == [2] * 3 + [3] * 9
        assert fit.table["mu[strong]"].isna().tolist() == [True] * 3 + [False] * 9
        assert jm.analysis.chi_square(fit).total["df"] == 9
    assert "only 9 of the 12" in fits[1].notes[-1]


@slow
def test_one_subject_has_the_effects_of_its_own_fit(data, additive):
    alone = jm.fit(EVSD(), data.query("subject == 3"), vary="mu ~ strength + bias").effects
    row = additive.table.iloc[2][["mu_effect[bias[T.lax]]", "mu_effect[bias[T.lax]]_se"]]
    assert alone.iloc[2][["estimate", "se"]].tolist() == pytest.approx(row.tolist(), abs=1e-4)


def test_what_would_mislead_is_refused(data):
    with pytest.raises(ValueError, match=r"write \(1 \| subject:bias\)"):
        jm.fit(EVSD(), data, by=["subject", "bias"], vary="mu ~ strength + (1 | subject)")
    with pytest.raises(ValueError, match="would shrink the effects"):
        jm.fit(EVSD(), data, vary="mu ~ strength + bias", priors={"mu": jm.Prior(1)})


@slow
def test_odd_labels_are_sampled_and_saved(data, tmp_path):
    table = data.rename(columns={"bias": "lax/firm", "age": "Age (y)"})
    table["strength"] = pd.cut(table["strength"].eq("weak").astype(int), 2)
    vary = {"mu": "~ strength + center(`Age (y)`)", "criteria": "lax/firm"}
    tree = jm.sample(EVSD(), table, vary=vary, method="prior")
    jm.save(tree, tmp_path / "prior.nc")
    assert jm.load(tmp_path / "prior.nc").identical(tree)


def test_a_prior_gives_the_posterior_mode():
    rows = pd.DataFrame({"status": ["old", "old", "new", "new"], "rating": [2, 1, 2, 1]})
    rows = rows.assign(subject=1, count=[20, 0, 4, 16])
    row = jm.fit(EVSD(), rows, priors={"mu": jm.Prior(1.0, sd=0.6, spread=0.8)}).table.iloc[0]

    def loglik(mu, c):
        return 20 * norm.logcdf(mu - c) + 4 * norm.logcdf(-c) + 16 * norm.logcdf(c)

    best = minimize(lambda x: (x[0] - 1) ** 2 / 2 - loglik(*x), [1, 0], tol=1e-10).x
    found = row[["mu", "criteria_1", "loglik"]].tolist()
    assert found == pytest.approx([*best, loglik(*best)], abs=1e-4)


@slow
def test_a_narrow_prior_on_a_shared_value_counts_once(people):
    free = jm.fit(UVSD(), people, shared="sigma").table.iloc[0]
    error, estimate = free["sigma_se"] / free["sigma"], np.log(free["sigma"])
    prior = jm.Prior(np.exp(estimate + 2 * error), sd=error)
    row = jm.fit(UVSD(), people, shared="sigma", priors={"sigma": prior}).table.iloc[0]
    assert np.log(row["sigma"]) == pytest.approx(estimate + error, abs=0.1 * error)


@slow
def test_recovery_takes_the_same_description():
    groups = {"group": ["a", "b"] * 8}
    truth = jm.Population(median={"mu": jm.Levels("group", {"a": 1.0, "b": 1.5})})
    options = {"covariates": groups, "conditions": {"day": [1, 2]}, "replicates": 300}
    study = jm.recover(EVSD(), YES_NO, truth=truth, vary="mu ~ group + C(day)", **options)
    true = study.table.groupby("parameter")["true"].mean()
    assert true[["mu_loc[group[T.b]]", "mu_loc[C(day)[T.2]]"]].tolist() == pytest.approx([0.5, 0])
    assert study.summary()["coverage"].between(0.84, 0.96).all()
    omitted = jm.recover(EVSD(), YES_NO, truth=truth, vary="mu ~ day", conditions={"day": [1, 2]})
    assert omitted.summary().loc[["mu_loc[day]", "mu_loc[Intercept]"], "coverage"].isna().all()
    with pytest.raises(ValueError, match="no column 'age'"):
        jm.recover(EVSD(), YES_NO, vary="mu ~ age")
