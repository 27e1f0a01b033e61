import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.special import expit, logsumexp
from scipy.stats import chi2, norm

import jaxmem as jm
from jaxmem.models import DPSD, EVSD, SAM, UVSD, Minerva2, TwoHighThreshold
from jaxmem.tasks import ForcedChoice, Recognition

slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("ignore:treat this posterior")


@pytest.fixture(scope="module")
def fits(people):
    return {model.__name__.lower(): jm.fit(model(), people) for model in (EVSD, UVSD, DPSD)}


def test_subjects_add_up_to_the_total(fits):
    each, total = jm.compare(fits, per_subject=True), jm.compare(fits)
    columns = ["loglik", "g2", "aic", "bic"]
    np.testing.assert_allclose(
        each.groupby("model")[columns].sum().loc[total.index], total[columns]
    )
    assert (each.groupby("subject")["delta_aic"].min() == 0).all()
    assert set(each["likelihood"]) == {"exact"}


def test_only_a_null_on_a_boundary_is_bootstrapped(fits):
    table = jm.compare(fits, null="evsd")
    lr = 2 * (fits["uvsd"].total["loglik"] - fits["evsd"].total["loglik"])
    assert table.loc["uvsd", ["lr", "df", "p"]].tolist() == pytest.approx([lr, 12, chi2.sf(lr, 12)])
    assert table["test"][["uvsd", "dpsd"]].tolist() == ["chi-square", "bootstrap (499)"]
    each = jm.compare(fits, null="evsd", per_subject=True).query("model == 'dpsd' and lr > 0.01")
    # With one parameter on its boundary, half of the null's mass is at 0.
    assert (each["p"] - chi2.sf(each["lr"], 1) / 2).abs().median() < 0.02


@pytest.mark.parametrize(("null", "full"), [("dpsd", "uvsd"), ("uvsd", "evsd")])
def test_models_that_are_not_nested_are_not_tested(fits, null, full):
    with pytest.raises(ValueError, match=f"'{null}' is not nested in '{full}'"):
        jm.compare({null: fits[null], full: fits[full]}, null=null)


@slow
def test_a_model_that_is_only_similar_is_not_nested(fits, people, task):
    with pytest.raises(ValueError, match="not nested"):
        jm.compare({"a": jm.fit(Minerva2(), people, task), "b": fits["uvsd"]}, null="a")


@slow
def test_other_outcomes_of_the_same_trials_are_refused(fits, people):
    halved = jm.fit(EVSD(), people.assign(rating=1 + (people["rating"] > 3)))
    with pytest.raises(ValueError, match="different outcomes"):
        jm.compare({"six": fits["evsd"], "two": halved})
    choices = ForcedChoice(32, lists=8)
    chosen = jm.fit(EVSD(), jm.simulate(EVSD(), choices, subjects=12), choices)
    with pytest.raises(ValueError, match="different outcomes"):
        jm.compare({"rated": fits["evsd"], "chosen": chosen})


@slow
def test_a_test_holds_its_level_when_trials_are_dependent():
    tasks = {"day": dict.fromkeys((1, 2), Recognition(32, 2, lists=4))}
    data = jm.simulate(SAM(), tasks, subjects=150, counts=True)
    fits = {
        "same": jm.fit(SAM(), data, tasks),
        "moved": jm.fit(SAM(), data, tasks, vary={"criteria": "day"}),
    }
    rates = [
        (jm.compare(fits, null="same", per_subject=True, bootstrap=n)["p"].dropna() <= 0.1).mean()
        for n in (None, 0)
    ]
    assert 0.04 < rates[0] < 0.18 < rates[1]


@slow
def test_the_bootstrap_rejects_only_a_wrong_model(fits, people):
    skewed = people.assign(count=people["count"] * (1 + (people.index % 12 == 2)))
    right, wrong = (jm.analysis.bootstrap(x, 199) for x in (fits["uvsd"], jm.fit(UVSD(), skewed)))
    assert right.total["p"] > 0.05 > wrong.total["p"]
    assert right.total["g2"] == pytest.approx(fits["uvsd"].total["g2"])
    assert right.total["expected"] == pytest.approx(12 * 3, rel=0.1)


@slow
def test_a_profile_matches_fits_at_fixed_values(fits, people):
    found = jm.analysis.profile(fits["uvsd"], "sigma", [1.0])
    np.testing.assert_allclose(found.table["loglik"], fits["evsd"].table["loglik"], atol=1e-6)
    first = people.query("subject == 1")
    for end in found.intervals.loc[0, ["lower", "upper"]]:
        held = jm.fit(UVSD(), first, fixed={"sigma": end}).total["loglik"]
        drop = 2 * (fits["uvsd"].table["loglik"][0] - held)
        assert drop == pytest.approx(chi2.ppf(0.9, 1), abs=0.01)
    with pytest.raises(ValueError, match="not a single free value"):
        jm.analysis.profile(fits["uvsd"], "criteria_1")


@slow
def test_profile_intervals_cover_near_a_boundary_and_under_dependence(task):
    for model, name in ((DPSD(recollection=0.08), "recollection"), (SAM(), "self_strength")):
        fit = jm.fit(model, jm.simulate(model, task, subjects=400, counts=True), task)
        model = task.bind(model)
        ends = jm.analysis.profile(fit, name).intervals
        assert (
            0.85
            < (
                ends["lower"].le(getattr(model, name)) & ends["upper"].ge(getattr(model, name))
            ).mean()
            < 0.97
        )


@slow
def test_the_profile_of_a_shared_value_uses_everyone(people):
    fit = jm.fit(UVSD(), people, shared="sigma")
    (row,) = jm.analysis.profile(fit, "sigma").intervals.to_dict("records")
    held = jm.fit(UVSD(), people, fixed={"sigma": row["upper"]}).total["loglik"]
    assert 2 * (fit.total["loglik"] - held) == pytest.approx(chi2.ppf(0.9, 1), abs=0.01)


@slow
def test_loo_matches_leaving_out_by_quadrature():
    model, people = TwoHighThreshold(), jm.Population(sd={"detect_old": 0.8})
    data = jm.simulate(model, Recognition(15, 2), subjects=8, counts=True, population=people)
    prior = {"detect_old": jm.Prior(0.4, sd=0.8, spread=0.9)}
    tree = jm.sample(model, data, fixed="guessing", priors=prior, draws=4000)
    right = data["count"].to_numpy().reshape(8, 4)[:, 1:3].sum(1)
    loc, scale, z = np.ix_(
        np.linspace(-4, 4, 121), np.arange(0.015, 4, 0.03), np.linspace(-6, 6, 81)
    )
    chance = (1 + expit(loc + scale * z)) / 2
    weight = (norm.logpdf(loc, np.log(0.4 / 0.6), 0.8) + norm.logpdf(scale, 0, 0.9))[..., 0]

    def subject(hits, misses):
        return np.log(trapezoid(chance**hits * (1 - chance) ** misses * norm.pdf(z), z.ravel()))

    each = [subject(n, 30 - n) for n in right]
    total = weight + sum(each)
    by_subject = [logsumexp(total) - logsumexp(total - own) for own in each]
    by_trial = [
        sum(
            count * (logsumexp(total) - logsumexp(total - own + subject(n - hit, 29 - n + hit)))
            for count, hit in ((n, 1), (30 - n, 0))
            if count
        )
        for n, own in zip(right, each, strict=True)
    ]
    for unit, expected in (("subject", by_subject), ("trial", by_trial)):
        table = jm.compare({"only": tree}, unit=unit, per_subject=True)
        np.testing.assert_allclose(table["elpd"], expected, atol=0.06)
        assert set(table["unit"]) == {unit}
