import numpy as np
import pandas as pd
import pytest

import jaxmem as jm
from jaxmem.io.files import MAX_BYTES
from jaxmem.io.judgements import standardised
from jaxmem.io.tally import tally

CLEAN = "subject,status,rating,count\n001,old,1,3\n001,old,2,7\nNA,new,1,8\nZoë,new,2,0\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8", **options):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return jm.read(tmp_path / "data.csv", **options)

    return from_text


def test_ids_stay_as_written(read):
    assert read(CLEAN).to_dict("list") == {
        "subject": ["001", "001", "NA", "Zoë"],
        "status": ["old", "old", "new", "new"],
        "rating": [1, 2, 1, 2],
        "count": [3, 7, 8, 0],
    }
    assert read("subject,status,rating\n1.1,old,1\n1.10,new,2\n")["subject"].nunique() == 2


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        ("Experiment 1, ratings\n\n" + CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\n,,,\n\n"), "utf-8"),
        (CLEAN.replace("\n", ",\n"), "utf-8"),
        (CLEAN.replace("status", " Status ").replace("old", "OLD "), "utf-8"),
    ],
)
def test_files_as_people_save_them(read, text, encoding):
    pd.testing.assert_frame_equal(read(text, encoding), read(CLEAN))


def test_columns_can_be_renamed(read):
    renamed = read(
        CLEAN.replace("subject,status", "ID,kind"), columns={"subject": "id", "status": "kind"}
    )
    pd.testing.assert_frame_equal(renamed, read(CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("subject,status,rating\n", "no rows"),
        ("subject,rating\n1,2\n", "'status'"),
        ("subject,status\n1,old\n", "no column 'rating'"),
        (CLEAN.replace(",7", ",-7"), "count cannot be negative: found -7 in line 3"),
        (CLEAN.replace(",7", ","), "count must be a whole number: found an empty cell"),
        (CLEAN.replace("old,1", "old,0"), "off the scale"),
        (CLEAN.replace("NA,new", "NA,maybe"), "status must be one of"),
        (CLEAN.replace("count", "rating"), "appears twice"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.fixture(scope="module")
def trials():
    """Simulated, with ids that a careless reader would change."""
    data = jm.simulate(jm.models.UVSD(), subjects=3)[["subject", "status", "rating"]]
    return data.assign(subject=data["subject"].map({1: "001", 2: "002", 3: "NA"}))


def counted(data, **options):
    """What every verb is given: the groups, and their counts."""
    found = tally(
        standardised(data),
        jm.models.UVSD(),
        None,
        by=["subject"],
        conditions=(),
        pool=(),
        **options,
    )
    return found.groups["subject"].tolist(), found.counts.tolist()


def with_status(old, new):
    return lambda d: d.assign(status=d["status"].map({"old": old, "new": new}))


def with_confidence(d, sure=lambda level: level):
    said = d["rating"].gt(3).map({True: "Old", False: "New"})
    return d.assign(
        Response=said, Confidence=sure((d["rating"] - 3.5).abs().add(0.5).astype(int))
    ).drop(columns="rating")


def with_study_rows(d):
    return pd.concat([d.assign(phase="Study", rating=1)[:50], d.assign(phase="Test")])


def as_counts(d):
    return (
        d.value_counts().unstack(["status", "rating"], fill_value=0).sort_index().sort_index(axis=1)
    )


def widened(name):
    return lambda d: (
        (table := as_counts(d)).set_axis([name.format(*own) for own in table], axis=1).reset_index()
    )


FORMS = {
    "target and lure": (with_status("Target", "Lure"), {}),
    "1 and 0": (with_status(1, 0), {}),
    "true and false": (with_status(True, False), {}),
    "padded capitals": (lambda d: d.rename(columns=lambda name: f" {name.upper()} "), {}),
    "a confidence": (with_confidence, {}),
    "other codes": (with_status(2, 1), {"recode": {"status": {2: "old", 1: "new"}}}),
    "a reversed scale": (lambda d: d.assign(rating=7 - d["rating"]), {"scale": (6, 1)}),
    "a scale from 0": (lambda d: d.assign(rating=d["rating"] - 1), {"scale": (0, 5)}),
    "a reversed confidence": (lambda d: with_confidence(d, lambda x: 4 - x), {"scale": (3, 1)}),
    "study rows": (with_study_rows, {"where": {"Phase": "test"}}),
    "long counts": (lambda d: d.value_counts().sort_index().reset_index(), {}),
    "wide counts": (widened("{}_{}"), {}),
    "wide, ratings first": (widened("R{1} {0}"), {}),
    "wide, by a pattern": (widened("n({}/{})"), {"wide": "n({status}/{rating})"}),
    "a row for each status": (lambda d: as_counts(d).stack("status").reset_index(), {}),
}


@pytest.mark.parametrize("kind", ["csv", "xlsx", "frame"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_tables_counts(form, kind, trials, tmp_path):
    change, options = FORMS[form]
    source, path = change(trials), tmp_path / f"data.{kind}"
    if kind == "csv":
        path.write_text(
            "Experiment 2;;\r\r" + source.to_csv(sep=";", index=False, lineterminator="\r"),
            "utf-16",
        )
    elif kind == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"notes": ["Simulated"]}).to_excel(book, sheet_name="about")
            source.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    assert counted(jm.read(source if kind == "frame" else path, **options)) == counted(trials)


@pytest.mark.parametrize("form", list(FORMS)[:5])
def test_a_frame_needs_no_reading_for_the_plain_forms(form, trials):
    assert counted(FORMS[form][0](trials)) == counted(trials)


@pytest.mark.parametrize("through", [jm.read, lambda frame: frame], ids=["read", "direct"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (FORMS["a reversed scale"][0], r"declare scale=\(6, 1\)"),
        (with_status(0, 1), "the status seems to be reversed"),
        (FORMS["a scale from 0"][0], r"scale=\(0, 5\)"),
        (FORMS["a reversed confidence"][0], r"scale=\(3, 1\)"),
        (with_status(2, 1), "status must be one of.*recoded"),
        (with_study_rows, "where={'phase': 'Test'}"),
        (
            lambda d: with_confidence(d).rename(columns={"Confidence": "rating"}),
            "looks like the confidence",
        ),
        (lambda d: with_confidence(d).assign(Confidence=d["rating"]), "a whole scale"),
        (lambda d: with_confidence(d, lambda x: 25 * x), "not 1, 2 and so on"),
        (lambda d: d.rename(columns={"rating": "response"}), "if it is a rating"),
    ],
)
def test_a_form_that_could_be_misread_must_be_declared(change, cause, through, trials):
    with pytest.raises(ValueError, match=cause):
        counted(through(change(trials)))


def test_a_sample_that_really_prefers_lures_is_fitted_once_that_is_declared(trials):
    data = jm.read(trials.assign(rating=7 - trials["rating"]), scale=(1, 6))
    fit = jm.fit(jm.models.UVSD(), data)
    assert (fit.table["mu"] < 0).all()
    assert "lures are rated higher" in fit.notes[0]


def test_trials_with_no_response_are_counted_and_reported(trials, read):
    blanks = trials[:7].assign(rating=["", "NA", "NaN", "-99", "", ".", "None"])
    with pytest.warns(UserWarning, match="7 trials have no response"):
        data = read(pd.concat([trials, blanks]).to_csv(index=False), recode={"rating": {-99: None}})
    assert (data.attrs["unanswered"], counted(data)) == (7, counted(trials))
    assert jm.fit(jm.models.UVSD(), data).notes[0].startswith(f"7 of the {len(data):,} trials")


def test_a_file_for_each_subject(trials, tmp_path):
    for number, (name, own) in enumerate(trials.groupby("subject")):
        own = own[["status", "rating"][:: 1 if number else -1]].rename(
            columns=str.title if number else str
        )
        own.to_csv(tmp_path / f"{name}.csv", index=False, sep=",;\t"[number])
    for source in (tmp_path, tmp_path / "*.csv", sorted(tmp_path.iterdir())):
        assert counted(jm.read(source)) == counted(trials)
    (tmp_path / "zed.csv").write_text("status,rating\nold,1\nold,x\n")
    with pytest.raises(ValueError, match=r"line 3 of .*zed\.csv"):
        jm.read(tmp_path)


def test_files_that_all_say_subject_1_are_not_merged(trials, tmp_path):
    for name, own in trials.groupby("subject"):
        own.assign(subject=1).to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(ValueError, match="'source_file' would be pooled"):
        counted(jm.read(tmp_path))
    assert counted(jm.read(tmp_path, columns={"subject": None})) == counted(trials)


def test_hits_and_false_alarms(read):
    found = read("subject,Hits,Misses,False alarms,CR\n1,8,2,3,7\n")
    assert counted(found) == ([1], [[[2, 8], [7, 3]]])


@pytest.mark.parametrize(
    "text",
    [
        ",a,b\na,9,1\nb,3,7\n",
        "Confusions\n\nshown;A;B;Total\na;9;1;10\nb;3;7;10\nTotal;12;8;20\n",
        "response,a,b\na,9,3\nb,1,7\n",
    ],
)
def test_a_confusion_matrix(read, text):
    found = read(text).pivot(index="stimulus", columns="response", values="count")
    assert found.to_dict("index") == {"a": {"a": 9, "b": 1}, "b": {"a": 3, "b": 7}}


def test_a_matrix_for_each_subject_with_numbered_stimuli(read):
    rows = "".join(f"{who},{n},{n},5,{who}\n" for who in (1, 2) for n in (1, 2, 3))
    found = read("subject,shown,1,2,3\n" + rows).set_index(["subject", "stimulus", "response"])
    assert (len(found), found["count"][2, 3, 1], found["count"][2, 1, 3]) == (18, 3, 2)


def test_a_word_in_the_data_is_not_taken_for_the_header(read):
    found = read("Task,correct\nsubject,stimulus,response,feedback\n1,3,3,correct\n1,2,3,wrong\n")
    assert found["feedback"].tolist() == ["correct", "wrong"]


def test_codes_match_however_they_are_written_unless_that_tells_them_apart(read):
    text = "subject,cond,status,rating\n1.1,a,old,7.0\n1.1,a,old,2\n1.10,a,new,1\n1.1,A,new,1\n"
    with pytest.warns(UserWarning, match="1 trials have no response"):
        found = read(text, where={"cond": "a", "subject": 1.1}, recode={"rating": {"7": None}})
    assert found["rating"].fillna(0).tolist() == [0, 2]


def test_a_declared_scale_sets_its_size_but_a_confidence_not_its_direction(trials):
    assert np.shape(counted(jm.read(trials.query("rating < 6"), scale=(1, 6)))[1])[-1] == 6
    with pytest.raises(ValueError, match="reversed"):
        counted(jm.read(with_confidence(with_status(0, 1)(trials)), scale=(1, 3)))


def test_a_condition_called_study_can_be_used_or_pooled(trials):
    data = jm.read(with_study_rows(trials))
    assert tally(
        data, jm.models.UVSD(), None, by=["phase"], conditions=(), pool=()
    ).counts.sum() == len(data)


def test_a_long_file_is_read_as_a_short_one(trials, read, monkeypatch):
    monkeypatch.setattr("jaxmem.io.files._CHUNK_CELLS", 300)
    assert counted(read(trials.to_csv(index=False))) == counted(trials)


def test_decimal_commas(read):
    text = "subject;delay;correct;age\n1,10;0,5;,75;21,5\n1,1;1,250;0,5;NA\n"
    wanted = {
        "subject": ["1,10", "1,1"],
        "delay": [0.5, 1.25],
        "correct": [0.75, 0.5],
        "age": [21.5, -1],
    }
    for own in (text, text.replace(";", "\t")):
        assert read(own).fillna(-1).to_dict("list") == wanted


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("status;rating;count\nold;1;1.000\nnew;1;12\n", {}, "thousands"),
        ("status;rating;count\nold;1;1,000\n", {}, "thousands"),
        ("subject,old1,old2,new1,new2\n1,1,2,3,4\nTotal,1,2,3,4\n", {}, "names a summary"),
        ("subject,old1,old2,new1,new2\n1,.2,.8,.7,.3\n", {}, "old1 must be a whole number"),
        (CLEAN, {"where": {"subject": "01"}}, "no row has subject = '01'"),
        (CLEAN, {"scale": (2, 6)}, "from 2 to 6: found 1 in line 2"),
        ("subject,status,1,2\n1,old,5,1.000\n1,new,7,3\n", {}, "thousands"),
        ("delay;correct\n500;1\n1,000;0\n", {}, "thousands"),
        ("status,1,2,3 (sure old)\nold,1,2,3\nnew,3,2,1\n", {}, "may be another"),
        ("stimulus,A,B,C\nA,30,5,20\nB,4,30,20\n", {}, "'C' with no row"),
        ("ID,hits,misses,fa,cr\na,1,2,3,4\nTotal,1,2,3,4\n", {}, "names a summary"),
        ('item,status,rating\n"cat,old,1\ndog,new,1\n"pig,old,2\n', {}, "line 2 is not closed"),
        ("status,response,confidence\nold,old,1\nnew,new,\n", {}, "no confidence"),
        (CLEAN, {"scale": 6}, "its two ends"),
        (CLEAN + "1,old,1,1,1\n", {}, "Expected 4 fields"),
    ],
)
def test_what_cannot_be_trusted_is_refused(read, text, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, **options)


def test_input_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 2 GB"):
        jm.read(tmp_path / "huge.csv")


def test_files_as_labs_saved_them(reference):
    raw = reference / "data/raw"
    recall = jm.read(raw / "aue2017_Exp01_OSF.csv", columns={"subject": "Ssn", "correct": "Corr"})
    plain = pd.read_csv(raw / "aue2017_Exp01_OSF.csv", lineterminator="\r")
    assert recall["correct"].tolist() == plain["Corr"].tolist()
    counts = jm.read(raw / "nosofsky_1989_responses.csv", wide="Cat-{response}-{condition}")
    assert counts.query("stimulus == 2 and condition == 'a'")["count"].tolist() == [155, 116]
    assert jm.read(raw / "nosofsky_1989_similarities.csv")["xi2"][0] == -0.241
    with pytest.raises(ValueError, match="no header"):
        jm.read(raw / "murdock1962_fr10-2.txt")
