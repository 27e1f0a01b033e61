"""Tables of recall: their measures, and how they reach the verbs."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit
from scipy.stats import lognorm

import jaxmem as jm
from jaxmem import analysis
from jaxmem.models import ACTR, CMR, SAM, ExponentialLaw, OneElement, PowerLaw
from jaxmem.tasks import CuedRecall, Fan, FreeRecall, PairedAssociates, Recognition, Retention

slow = pytest.mark.slow
HELD = set(CMR.specs()) - {"temperature", "delay_drift"}
SAVINGS = pd.DataFrame(
    {
        "delay": [0.33, 1, 8.8, 24, 48, 144, 744],
        "savings": [58.2, 44.2, 35.8, 33.7, 27.8, 25.4, 21.1],
    }
)


def psifr_table(lists):
    """From (studied, recalled), in which a word is a letter and a vowel's category is its own."""
    rows = [
        (1, number, position, kind, word, "vowel" if word in "aeiou" else "other")
        for number, own in enumerate(lists, 1)
        for kind, words in zip(("study", "recall"), own, strict=True)
        for position, word in enumerate(words, 1)
    ]
    return pd.DataFrame(
        rows, columns=["subject", "list", "position", "trial_type", "item", "category"]
    )


MESSY = psifr_table([("abec", "cbxcae"), ("difo", "aod"), ("ghu", ""), ("jkl", "lk")])


def test_measures_of_lists_small_enough_to_count():
    assert analysis.serial_position(MESSY)["recall"].tolist() == [0.5, 0.5, 0.5, 1]
    assert analysis.first_recall(MESSY)["prob"].tolist() == pytest.approx([0, 0, 1 / 3, 1])
    lags = analysis.lag_crp(MESSY).set_index("lag")
    assert lags["actual"].tolist() == [1, 1, 1, 0, 0, 1, 0]
    assert lags["possible"].tolist() == [2, 3, 3, 0, 0, 1, 0]
    errors = analysis.recall_errors(MESSY).iloc[0]
    wanted = {"correct": 2, "repeats": 0.25, "intrusions": 0.5, "prior_list": 0.25, "empty": 0.25}
    assert errors[list(wanted)].to_dict() == wanted
    clustering = analysis.category_clustering(MESSY[MESSY["list"] == 1]).iloc[0]
    assert clustering[["actual", "possible", "lbc", "arc"]].tolist() == [2, 2, 1, 1]


def test_measures_equal_psifrs_on_peers(reference):
    fr = pytest.importorskip("psifr.fr")
    path = reference / "data/free_recall_peers_subset.csv"
    data, theirs = jm.read(path), pd.read_csv(path, keep_default_na=False)
    data, theirs = (x.assign(category=x["item"].str.len() % 3) for x in (data, theirs))
    merged = fr.merge_free_recall(theirs, list_keys=["category"])
    # Psifr counts a list with no recalls as a little above chance.
    spoken = merged[merged.groupby(["subject", "list"])["recall"].transform("any")]
    clustering = analysis.category_clustering(data)
    for ours, other in [
        (analysis.serial_position(data), fr.spc(merged)),
        (analysis.first_recall(data), fr.pnr(merged).query("output == 1")),
        (analysis.first_recall(data, output=3), fr.pnr(merged).query("output == 3")),
        (analysis.lag_crp(data), fr.lag_crp(merged)),
        (clustering, fr.category_crp(merged, "category")),
        (clustering, fr.category_clustering(spoken, "category")),
    ]:
        other = other.drop(columns="output", errors="ignore")
        np.testing.assert_allclose(ours[list(other)].to_numpy(float), other.to_numpy(float))
    errors = analysis.recall_errors(data)
    responses = merged[merged["recall"]].drop_duplicates(["subject", "list", "output"])
    assert (errors["intrusions"] * 28).sum() == pytest.approx(responses["intrusion"].sum())
    assert (errors["prior_list"] * 28).sum() == pytest.approx(
        len(merged.query("prior_list < list").drop_duplicates(["subject", "list", "output"]))
    )


@slow
def test_errors_and_empty_lists_enter_the_likelihood_as_documented(x64):
    fit = jm.fit(CMR(), MESSY.sample(frac=1, random_state=0), fixed=HELD)
    model = CMR(temperature=fit.table["temperature"][0])
    wanted = FreeRecall(4, lists=2).log_prob(model, np.array([[4, 2, 1, 3], [4, 1, 0, 0]]))
    wanted += FreeRecall(3, lists=2).log_prob(model, np.array([[0, 0, 0], [3, 2, 0]]))
    assert fit.total["loglik"] == pytest.approx(float(wanted))
    assert fit.total["trials"] == 4 + 3 + 1 + 3
    assert set(fit.notes) == {"left out: 2 intrusions", "left out: 1 repeats"}


def test_errors_are_left_out_and_an_empty_list_is_a_stop():
    found = jm.responses(MESSY[MESSY["list"] < 3], FreeRecall(4, lists=2))
    assert found.tolist() == [[[4, 2, 1, 3], [4, 1, 0, 0]]]
    assert jm.responses(MESSY[MESSY["list"] == 3], FreeRecall(3)).tolist() == [[[0, 0, 0]]]


def test_a_file_as_it_is_saved_gives_the_same_lists(tmp_path):
    untidy = MESSY.assign(
        item=np.where(
            MESSY["trial_type"] == "study", MESSY["item"].str.upper(), MESSY["item"] + " "
        )
    )
    untidy = untidy.assign(trial_type=untidy["trial_type"].str.title()).rename(columns=str.upper)
    (tmp_path / "recall.csv").write_text("Free recall\n\n" + untidy.to_csv(sep=";", index=False))
    assert analysis.lag_crp(jm.read(tmp_path / "recall.csv")).equals(analysis.lag_crp(MESSY))


def test_a_blank_between_responses_is_an_intrusion_and_a_split_list_is_refused():
    said = pd.DataFrame(
        {
            "list": 1,
            "list_length": 4,
            "output_position": [1, 2, 3, 4],
            "serial_position": [1, None, 2, None],
        }
    )
    assert analysis.lag_crp(said, by=None)["actual"].sum() == 0
    assert analysis.recall_errors(said, by=None)["intrusions"].item() == 1
    paced = said.assign(seconds_per_item=[1, 4, 4, 1])
    assert analysis.serial_position(paced, by=None)["recall"].tolist() == [1, 1, 0, 0]
    with pytest.raises(ValueError, match="changes within a list"):
        analysis.serial_position(paced, by="seconds_per_item")


def test_lists_named_by_text_come_in_the_tables_order():
    data = psifr_table([("ab", ""), ("cd", "ca")]).replace({"list": {1: "L9", 2: "L10"}})
    assert analysis.recall_errors(data)["prior_list"].item() == 0.5


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            "subject,trial_type,item,correct\n1,html,a,true",
            {"trial_type": ["html"], "correct": [1]},
        ),
        ("subject,Delay,latency,Correct\n1,01,2,FALSE", {"Delay": ["01"], "correct": [0]}),
        ("kept: subject, trial_type\nstatus,rating\nOld,3", {"status": ["old"], "rating": [3]}),
        ("response,correct\nold,0\ncat,1\ndog,1", {"correct": [0, 1, 1]}),
        ("delay,correct\n.33,.5\n1,0.50", {"delay": [0.33, 1], "correct": [0.5, 0.5]}),
        (
            "List,Position,Trial_Type,Item,rating\n1,1,Study,a,9",
            {"trial_type": ["study"], "list": [1]},
        ),
        ("status,rating,correct\nold,2,\n,,1", {"correct": [np.nan, 1], "rating": [2, np.nan]}),
    ],
)
def test_each_kind_of_file_is_told_from_the_others(tmp_path, text, wanted):
    (tmp_path / "data.csv").write_text(text)
    found = jm.read(tmp_path / "data.csv")[list(wanted)]
    pd.testing.assert_frame_equal(found, pd.DataFrame(wanted), check_dtype=False)


@slow
def test_fits_of_different_means_are_not_compared():
    def fit(correct, **options):
        means = pd.DataFrame({"Delay": [0, 4, 16] * 2, "group": list("aaabbb"), "correct": correct})
        return jm.fit(
            ExponentialLaw(), means, Retention([0, 4, 16]), by=None, loss="squares", **options
        )

    usual = [0.8, 0.6, 0.4] * 2
    with pytest.raises(ValueError, match="different latencies or means"):
        jm.compare({"a": fit(usual), "b": fit([0.9, 0.6, 0.3] * 2)})
    with pytest.raises(ValueError, match="different numbers of means"):
        jm.compare({"a": fit(usual), "b": fit(usual, vary={"rate": "group"})})


@slow
def test_predictive_lists_keep_their_cues():
    class Deaf(CMR):
        def can_search(self, study):
            return True

    task = FreeRecall(6, lists=200, cues=3)
    data, narrow = jm.simulate(Deaf(), task), {"temperature": jm.Prior(sd=0.01)}
    prior = jm.sample(
        Deaf(), data, task, by=None, fixed=HELD, priors=narrow, method="prior", predictive=5
    )
    trials = analysis.predicted_trials(prior, "prior_predictive")
    curves = analysis.serial_position(trials, by="draw"), analysis.serial_position(data)
    assert curves[0]["recall"].mean() == pytest.approx(curves[1]["recall"].mean(), abs=0.05)


@pytest.mark.parametrize(
    ("data", "task", "cause"),
    [
        (MESSY, FreeRecall(4), "has 3 words and the task 4"),
        (MESSY.drop(1), None, "no gap"),
        (pd.concat([MESSY, MESSY]), None, "comes twice"),
        (psifr_table([("aba", "a")]), None, "studied twice"),
        (MESSY.query("list == 1"), FreeRecall(4, cues=1), "trial_type is 'cue'"),
        (MESSY.query("list == 1"), FreeRecall(4, categories="aabb"), "not in the task's order"),
        (
            pd.DataFrame({"subject": 1, "trial": [1, 2], "correct": 1}),
            PairedAssociates(),
            "column 'item'",
        ),
        (pd.DataFrame({"subject": 1, "correct": [0.4]}), CuedRecall(), "loss='squares'"),
        (
            pd.DataFrame({"subject": 1, "correct": 1, "latency": [900]}),
            CuedRecall(latency=True),
            "in seconds",
        ),
        (
            pd.DataFrame({"subject": 1, "correct": 1, "latency": [0]}),
            CuedRecall(latency=True),
            "above 0",
        ),
    ],
)
def test_a_bad_table_names_its_cause(data, task, cause):
    with pytest.raises(ValueError, match=cause):
        jm.fit(CMR() if task is None else SAM(), data, task)


@slow
@pytest.mark.parametrize(
    "task",
    [
        FreeRecall(8, lists=3, cues=3, cue_order="backward"),
        FreeRecall(8, lists=3, categories="abababab", category_cues=["b", "a"]),
    ],
)
def test_a_simulated_table_reads_back_as_the_pure_function_gave_it(task):
    found = jm.responses(jm.simulate(SAM(), task, subjects=2), task)
    counts = jm.simulate(SAM(), task, subjects=2, counts=True)["count"].to_numpy()
    assert counts.tolist() == np.ravel([task.tally(own) for own in found]).tolist()
    assert (np.diff(found[..., : task.study.cues, 1]) < 0).all()


def test_ebbinghaus_follows_a_power_law():
    task = Retention(SAVINGS["delay"], measure="savings")
    fits = {
        m.__name__: jm.fit(m(), SAVINGS, task, by=None, loss="log_squares")
        for m in (ExponentialLaw, PowerLaw)
    }
    found, ranking = fits["PowerLaw"].table.iloc[0], jm.compare(fits)
    assert (np.log(found["scale"]), found["rate"]) == pytest.approx((3.862, 0.1257), abs=5e-4)
    assert ranking["r2"].to_dict() == pytest.approx(
        {"PowerLaw": 0.978, "ExponentialLaw": 0.479}, abs=1e-3
    )
    assert ranking.index[0] == "PowerLaw"
    assert "loglik" not in found


@slow
def test_least_squares_and_its_errors_are_scipys():
    fit = jm.fit(
        PowerLaw(), SAVINGS, Retention(SAVINGS["delay"], measure="savings"), by=None, loss="squares"
    )
    values, covariance = curve_fit(
        lambda t, a, b: a * t**-b, SAVINGS["delay"], SAVINGS["savings"], (40, 0.1)
    )
    found = fit.table.iloc[0][["scale", "rate", "scale_se", "rate_se"]].to_numpy(float)
    np.testing.assert_allclose(found, np.r_[values, np.diag(covariance) ** 0.5], rtol=1e-4)
    means = fit.predict()
    assert fit.total["rmse"] == pytest.approx(
        np.sqrt(((means["savings"] - means["predicted_savings"]) ** 2).mean())
    )


def test_latencies_are_lognormal_around_the_models_mean_and_errors_are_left_out():
    data = jm.simulate(ACTR(), Fan(trials=60)).iloc[5:].assign(correct=1)
    wrong = data.head(3).assign(correct=0, latency=30.0)
    fit = jm.fit(ACTR(), pd.concat([data, wrong]), Fan())
    found = fit.table.iloc[0]
    halves = np.exp(-(found["association"] - np.log(data[["person_fan", "location_fan"]])) / 2)
    means = found["base_time"] + found["latency_factor"] * np.where(
        data["status"] == "old", halves.prod(axis=1), halves.mean(axis=1)
    )
    density = lognorm(found["scatter"], scale=means * np.exp(-(found["scatter"] ** 2) / 2))
    assert found["loglik"] == pytest.approx(density.logpdf(data["latency"]).sum())
    assert found["scatter"] == pytest.approx(0.3, abs=3 * found["scatter_se"])
    assert fit.notes == ("left out: 3 errors",)


@slow
def test_intervals_allow_for_a_pairs_trials_depending_on_each_other():
    summary = jm.recover(OneElement(), replicates=600).summary()
    assert summary["coverage"].item() == pytest.approx(0.9, abs=0.04)


@slow
def test_recall_and_recognition_share_parameters():
    tasks = {"recall": CuedRecall(20, 20, latency=True), "recognition": Recognition(16, 3, 20)}
    model, held = SAM(self_strength=0.5, association=0.6, noise=0.02), ["noise"]
    data = jm.simulate(model, tasks, subjects=2)
    assert data.groupby("task")[["rating", "correct"]].count().to_numpy().tolist() == [
        [0, 800],
        [1280, 0],
    ]
    joint = jm.fit(model, data, tasks, fixed=held)
    for name, true in (("self_strength", 0.5), ("association", 0.6)):
        assert (abs(joint.table[name] - true) < 3.5 * joint.table[f"{name}_se"]).all()
    assert joint.predict().groupby(["subject", "task", "status"], dropna=False)[
        "probability"
    ].sum().to_numpy() == pytest.approx(1)
    posterior = jm.sample(
        model, data, tasks, fixed=held, chains=2, warmup=300, draws=600, predictive=4
    )
    assert posterior["log_likelihood"].sizes["unit"] == len(data)


@slow
def test_posteriors_of_free_recall_predict_compare_and_keep(tmp_path):
    tasks = {"list_length": {4: FreeRecall(4, lists=10), 6: FreeRecall(6, lists=10)}}
    data = jm.simulate(CMR(temperature=0.6), tasks, subjects=4).query("subject > 1 or list > 3")
    run = {"chains": 2, "warmup": 200, "draws": 500, "predictive": 6}
    right = jm.sample(CMR(), data, tasks, fixed=HELD, **run)
    wrong = jm.sample(CMR(recall_drift=0.05), data, tasks, fixed=HELD, **run)
    jm.save(right, tmp_path / "posterior.nc")
    ranking = jm.compare({"wrong": wrong, "right": jm.load(tmp_path / "posterior.nc")})
    assert (ranking.index[0], ranking["units"].tolist()) == ("right", [77, 77])
    trials = analysis.predicted_trials(right)
    errors = analysis.recall_errors(trials, by=["draw", "subject"])
    assert errors["lists"].tolist() == [17, 20, 20, 20] * 6
    assert errors["correct"].mean() == pytest.approx(
        analysis.recall_errors(data)["correct"].mean(), abs=0.2
    )
    curves = {
        "data": analysis.lag_crp(data),
        "CMR": analysis.lag_crp(trials, by=["draw", "subject"]),
    }
    assert len(jm.plot.lag_crp(curves).lines) == 2


@slow
def test_a_formula_recovers_an_effect_on_latency():
    people = {"age": np.linspace(-1, 1, 12)}
    study = jm.recover(
        ACTR(),
        Fan(trials=40),
        replicates=40,
        covariates=people,
        vary={"base_time": "~ age"},
        fixed=["association", "latency_factor"],
    )
    assert study.summary().loc["base_time_loc[age]", "correlation"] > 0.8


def test_the_figures_show_the_measures():
    for name in ("serial_position", "first_recall", "lag_crp"):
        table = getattr(analysis, name)(MESSY)
        (line,) = getattr(jm.plot, name)({"$a$": table}).lines
        np.testing.assert_allclose(line.get_ydata(), table.iloc[:, 2])
        assert line.get_label() == r"\$a\$"
    bars = jm.plot.recall_errors(analysis.recall_errors(MESSY)).patches
    assert [bar.get_height() for bar in bars] == [0.25, 0.5, 0.25]
    assert len(jm.plot.category_clustering(analysis.category_clustering(MESSY)).patches) == 2
    plt.close("all")


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 24)), min_size=1), st.integers(2, 9))
def test_need_odds_are_those_of_every_window_in_turn(uses, window):
    uses = [*uses, (0, 0), (1, 24)]
    rows = []
    for item, now in np.ndindex(4, 25):
        past = sorted({t for own, t in uses if own == item and now - window <= t < now})
        if past and now >= window:
            rows.append((len(past), now - past[-1], past[-1] - past[0], (item, now) in uses))
    every = pd.DataFrame(rows, columns=["frequency", "recency", "lag", "needed"])
    found = analysis.need_odds(pd.DataFrame(uses, columns=["item", "time"]), window=window)
    for table, own in (
        (found.frequency, every),
        (found.recency, every),
        (found.spacing, every.query("frequency == 2")),
    ):
        wanted = own.groupby(list(table.columns[:-4]))["needed"].agg(["size", "sum"]).reset_index()
        assert table.iloc[:, :-2].to_numpy().tolist() == wanted.to_numpy().tolist()


def test_need_grows_with_frequency_and_dates_are_days():
    rng = np.random.default_rng(0)
    item, day = np.nonzero(rng.random((2000, 600)) < rng.gamma(1, 0.02, (2000, 1)))
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(day + rng.random(len(day)), "D")
    found = analysis.need_odds(
        pd.DataFrame({"word": item, "date": dates}), item="word", time="date"
    )
    assert found.recency.equals(
        analysis.need_odds(pd.DataFrame({"item": item, "time": day})).recency
    )
    # With a gamma-distributed rate, n uses in 100 days predict (1 + n) / (50 + 100) a day.
    np.testing.assert_allclose(
        found.frequency["probability"][:5], (1 + np.arange(1, 6)) / 150, rtol=0.1
    )
    assert found.slopes["frequency"] > 0.6 > 0 > found.slopes["recency"]
    assert len(jm.plot.need_odds(found, "spacing").lines) == 3
    plt.close("all")
