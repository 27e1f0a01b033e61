import jax
import numpy as np
import pandas as pd
import pytest

import jaxmem as jm
from jaxmem.models import DPSD, UVSD, Minerva2, TwoHighThreshold
from jaxmem.tasks import Items, Recognition


class Forgetting(jm.Model):
    decay: float = jm.param(0.5, jm.core.UNIT)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Minerva2(learning_rate=1.5), "learning_rate must be between 0 and 1, got 1.5"),
        (lambda: UVSD(sigma=0), "sigma must be a finite number > 0"),
        (lambda: UVSD(mu=np.nan), "mu must be a finite number"),
        (lambda: UVSD(mu="high"), "takes numbers"),
        (lambda: DPSD(mu=-1), "mu must be a finite number ≥ 0"),
        (lambda: UVSD(criteria=[1, 0]), "criteria must be numbers that never decrease"),
        (lambda: TwoHighThreshold(guessing=[0.5, 0.6]), "sum to 1"),
        (lambda: Minerva2(features=2.5), "features must be a whole number"),
        (lambda: Minerva2(zero_rate=1), "zero_rate"),
        (lambda: Recognition(ratings=1), "ratings must be between"),
        (lambda: Recognition(list_length=0), "list_length must be between"),
        (lambda: Recognition(8, classes={"a": Items(4)}), "the classes hold 4"),
        (lambda: jm.predict(UVSD(criteria=[0, 1]), Recognition()), "6 ratings need 5"),
        (lambda: jm.simulate(Forgetting(), Recognition()), "Forgetting cannot do the Recognition"),
        (lambda: Recognition().simulate(Forgetting(), jax.random.key(0)), "cannot do"),
        (lambda: jm.simulate(UVSD, Recognition()), "expected a model"),
        (lambda: jm.simulate(UVSD), "expected a model"),
        (lambda: jm.simulate(UVSD(), subjects=0), "subjects must be between"),
        (lambda: jm.simulate(UVSD(), subjects=10**7), "the limit is"),
        (lambda: jm.simulate(UVSD(), population=jm.Population(sd={"d": 1})), "no parameter 'd'"),
        (lambda: Recognition().log_prob(UVSD(), np.full((1, 64), 7)), "rating 7 is off the scale"),
        (lambda: jm.recover(UVSD(sigma=1.6), fixed={"sigma": 1}), "pass fit_model"),
        (lambda: jm.recover(UVSD(), method="guess"), "method must be"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


@pytest.mark.parametrize("verb", ["fit", "sample"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: d.drop(columns="rating"), "no column 'rating'"),
        (lambda d: d.drop(columns="subject"), "no column 'subject'"),
        (lambda d: d.assign(count=-d["count"]), "count cannot be negative"),
        (lambda d: d.assign(count=d["count"] / 128), "count must be a whole number"),
        (lambda d: d.assign(rating=d["rating"] + 1), "off the scale 1 to 6: found 7"),
        (lambda d: d.assign(rating=d["rating"] - 1), r"scale=\(0, 5\).*found 0"),
        (lambda d: d.rename(columns={"count": "n"}), "look like counts.*'n'"),
        (lambda d: d.rename(columns={"count": "n"}).query("n > 2"), "look like counts"),
        (lambda d: d.rename(columns={"count": "Counts"}), "look like counts"),
        (lambda d: d.assign(status=d["status"].replace("new", "other")), "found 'other'"),
        (lambda d: d.assign(subject=d["subject"].replace(1, np.nan)), "subject must not be empty"),
        (lambda d: d[:0], "no rows"),
        (lambda d: pd.concat([d.assign(room=1), d.assign(room=2)]), "'room' would be pooled"),
    ],
)
def test_bad_data(people, task, verb, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(jm, verb)(UVSD(), spoil(people), task)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (Minerva2(), {}, "needs a task"),
        (Forgetting(), {}, "cannot do the Recognition task"),
        (UVSD(), {"fixed": {"sigma": -1}}, "sigma must be"),
        (UVSD(), {"fixed": "mu", "shared": "mu"}, "both fixed and shared"),
        (UVSD(), {"fixed": ["mu", "sigma", "criteria"]}, "nothing to estimate"),
        (UVSD(), {"free": "slope"}, "no parameter 'slope'"),
        (UVSD(), {"vary": {"mu": "dose"}}, "no column 'dose'"),
        (UVSD(), {"vary": {"mu": 3}}, "one column"),
    ],
)
def test_bad_descriptions(people, model, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        jm.fit(model, people, **options)


def test_pool_allows_adding_counts(people):
    doubled = pd.concat([people.assign(room=1), people.assign(room=2)])
    fit = jm.fit(UVSD(), doubled, pool="room")
    assert fit.pooled == ("room",)
    assert (fit.table["trials"] == 512).all()
