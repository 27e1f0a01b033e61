"""The global models in plain NumPy, one presentation at a time, for any kind of list.

They are written from the equations and share no code with the package. Every array has the list
as its first axis. An item is a tuple of one or two numbered words, and None is a blank.
"""

from types import SimpleNamespace

import numpy as np


class Memory:
    real = False

    def __init__(self, rng, lists, m):
        self.rng, self.lists, self.m, self.traces, self.vectors = rng, lists, m, {}, {}

    def rate(self, seconds):
        return 1 - (1 - getattr(self.m, self.m.sensitivity)) ** seconds

    def coin(self, chance, size):
        return self.rng.random((self.lists, size)) < chance

    def slot(self, item):
        """Where an item's trace is kept."""
        return item if self.m.repeats == "strengthened" else len(self.traces)

    def joined(self, item):
        blank = np.zeros((self.lists, self.m.features))
        return np.hstack([blank if word is None else self.vectors[word] for word in item])

    def adopted(self, rows):
        return rows

    def tick(self):
        pass


class Minerva2(Memory):
    def fresh(self, frequency):
        zero = self.m.zero_rate
        chances = [(1 - zero) / 2, zero, (1 - zero) / 2]
        return self.rng.choice([-1.0, 0, 1], (self.lists, self.m.features), p=chances)

    def adopted(self, rows):
        return rows * np.sqrt((rows != 0).sum(1) / (rows**2).sum(1))[:, None]

    def study(self, item, seconds, extra):
        vector, slot = self.joined(item), self.slot(item)
        stored = self.coin(self.rate(seconds), vector.shape[1])
        self.traces[slot] = np.where(stored, vector, self.traces.get(slot, 0))

    def tick(self):
        for trace in self.traces.values():
            trace[self.coin(self.m.forgetting, self.m.features)] = 0

    def test(self, item):
        probe, traces = self.joined(item), np.array(list(self.traces.values()))
        relevant = np.maximum(((probe != 0) | (traces != 0)).sum(-1), 1)
        return (((probe * traces).sum(-1) / relevant) ** 3).sum(0)


class REM(Memory):
    def fresh(self, frequency):
        rate = getattr(self.m, f"{frequency or 'base'}_rate")
        return self.rng.geometric(rate, (self.lists, self.m.features))

    def study(self, item, seconds, extra):
        vector, slot, m = self.joined(item), self.slot(item), self.m
        size, old = vector.shape[1], self.traces.get(slot, 0 * vector)
        errors = self.rng.geometric(m.base_rate, vector.shape)
        copied = np.where(self.coin(m.copy_accuracy, size), vector, errors)
        stored = self.coin(self.rate(seconds * m.attempts), size) & (old == 0)
        self.traces[slot] = np.where(stored, copied, old)

    def test(self, item):
        probe, traces = self.joined(item), np.array(list(self.traces.values()))
        c, g = self.m.copy_accuracy, self.m.base_rate
        chance = g * (1 - g) ** (probe - 1)
        ratios = np.where(probe == traces, (c + (1 - c) * chance) / chance, 1 - c)
        return np.log(np.where((traces > 0) & (probe > 0), ratios, 1).prod(-1).mean(0))


class McClellandChappell(Memory):
    shown = None

    def fresh(self, frequency):
        return self.coin(self.m.typical, self.m.features)

    @property
    def base(self):
        return self.m.typical * self.m.typical_rate + (1 - self.m.typical) * self.m.other_rate

    def pattern(self, item):
        rates = np.where(self.vectors[item[0]], self.m.typical_rate, self.m.other_rate)
        return self.coin(rates, self.m.features)

    def study(self, item, seconds, extra):
        slot, noise = self.slot(item), self.rng.standard_normal((self.lists, self.m.features))
        start = 1 / (1 + (1 - self.base) / self.base * np.exp(-self.m.initial_sd * noise))
        old = self.traces.get(slot, start)
        # In a stream, what was just tested is what is stored.
        pattern = self.pattern(item) if self.shown is None else self.shown
        self.traces[slot] = old + self.rate(seconds) * (pattern - old)

    def test(self, item):
        self.shown, psi = self.pattern(item), np.array(list(self.traces.values()))
        logs = np.where(self.shown, np.log(psi / self.base), np.log((1 - psi) / (1 - self.base)))
        prior = 0.5 / len(psi)
        return logs.sum(-1).max(0) + np.log(prior / (1 - prior))


class Vectors(Memory):
    real, total = True, 0

    def fresh(self, frequency=None):
        return self.rng.standard_normal((self.lists, self.m.features)) / self.m.features**0.5

    def adopted(self, rows):
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def convolved(self, f, g):
        size = self.m.features
        linear = np.zeros((self.lists, 2 * size))
        for i in range(size):
            linear[:, i : i + size] += f[:, i, None] * g
        if getattr(self.m, "convolution", "circular") == "truncated":
            return linear[:, size // 2 : size // 2 + size]
        return linear[:, :size] + linear[:, size:]

    def study(self, item, seconds, extra):
        kept = self.rate(seconds)
        noise = self.fresh() * self.spread(item) * (1 - kept**2) ** 0.5
        self.total = self.total + kept * self.trace(item) + noise

    def test(self, item):
        return (self.trace(item) * self.total).sum(1)


class MatchedFilter(Vectors):
    def trace(self, item):
        return self.adopted(self.joined(item))

    def spread(self, item):
        return 1


class CHARM(Vectors):
    def trace(self, item):
        words = np.split(self.joined(item), len(item), axis=1)
        bond = self.m.association * self.convolved(*words) if len(item) > 1 else 0
        return sum(self.convolved(word, word) for word in words) + bond

    def spread(self, item):
        return (2 if len(item) == 1 else 4 + self.m.association**2) ** 0.5


class TODAM(Vectors):
    def parts(self, item):
        words = np.split(self.joined(item), len(item), axis=1)
        bond = [(self.m.association, self.convolved(*words))] if len(item) > 1 else []
        return [(1, word) for word in words] + bond

    def trace(self, item):
        return sum(weight * part for weight, part in self.parts(item))

    def study(self, item, seconds, extra):
        m, self.total = self.m, self.total * self.m.decay
        for weight, part in self.parts(item):
            stored = self.coin(self.rate(seconds), 1 if m.encoding == "all-or-none" else m.features)
            self.total += weight * np.where(
                stored, part, self.fresh() * (m.encoding == "replacement")
            )


class MatrixModel(Memory):
    context, usual = None, 0

    def fresh(self, frequency=None):
        return self.rng.integers(self.m.features // self.m.active, size=(self.lists, self.m.active))

    def adopted(self, rows):
        return np.nonzero(rows)[1].reshape(len(rows), -1) % (self.m.features // self.m.active)

    def study(self, item, seconds, extra):
        self.context = self.fresh() if self.context is None else self.context
        cue = ((self.fresh() if extra else self.context) == self.context).mean(1)
        words = [
            np.where(self.coin(self.rate(seconds), self.m.active), self.vectors[word], self.fresh())
            for word in item
        ]
        self.usual += (self.m.active / self.m.features) ** (1 + extra)
        for order in (words, words[::-1])[: len(item)]:
            self.traces[len(self.traces)] = cue, order

    def test(self, item):
        def overlap(word, stored):
            blank = np.full(self.lists, self.m.active / self.m.features)
            return blank if word is None else (self.vectors[word] == stored).mean(1)

        return sum(
            cue * np.prod(list(map(overlap, item, words, strict=True)), axis=0)
            for cue, words in self.traces.values()
        )


class SAM(Memory):
    """Without a buffer. ``likeness`` gives each two words' resemblance."""

    def fresh(self, frequency):
        return None

    def study(self, item, seconds, extra):
        for word in item:
            old = self.traces.get(slot := self.slot(word), SimpleNamespace(time=0, partners={}))
            partners = {w: old.partners.get(w, 0) + seconds for w in item if w != word}
            self.traces[slot] = SimpleNamespace(
                word=word, time=old.time + seconds, partners=old.partners | partners, drawn={}
            )

    @property
    def usual(self):
        m, times = self.m, np.array([image.time for image in self.traces.values()])
        return (m.context_strength * m.residual * times ** (1 - m.differentiation)).sum()

    def strength(self, cue, image):
        m = self.m
        residual = m.residual * image.time**-m.differentiation
        if cue == "context":
            mean = m.context_strength * image.time
        elif cue in image.partners:
            mean = m.association * image.partners[cue]
        else:
            like = 1 if cue == image.word else self.likeness(cue, image.word)
            mean = (1 - like) * residual + like * m.self_strength * image.time
        drawn = mean * (1 + m.variability * self.rng.integers(-1, 2, self.lists))
        return image.drawn.setdefault(cue, drawn)

    def test(self, item):
        cues = [word for word in item if word is not None]
        return sum(
            self.strength("context", image)
            * np.prod([self.strength(cue, image) for cue in cues], axis=0) ** (1 / len(cues))
            for image in self.traces.values()
        )


def settings(model):
    """The model's fields as plain numbers, with SAM's as its documentation gives them."""
    values = {
        name: x.item() if np.shape(x) == () and hasattr(x, "item") else x
        for name, x in vars(model).items()
    }
    if type(model).__name__ == "SAM":
        usual = {"context_strength": 0.25, "pair_strength": 0.05, "self_strength": 0.4}
        usual |= {"residual": 0.075, "buffer": 1}
        values |= {name: x for name, x in usual.items() if values[name] is None}
    return SimpleNamespace(**values)


def evidence(rng, lists, model, study):
    """``[lists, probes]`` for each kind of probe, without decision noise or recall."""
    m = SimpleNamespace(**vars(settings(model)), sensitivity=model.sensitivity)
    memory = globals()[type(model).__name__](rng, lists, m)
    _give_words(memory, study)
    width = 2 if hasattr(study, "pairs") else 1
    extras = [tuple(f"extra {n} {side}" for side in range(width)) for n in range(m.background)]
    memory.vectors |= {word: memory.fresh(None) for item in extras for word in item}
    if hasattr(study, "shown"):
        return study.split(_stream(memory, study, extras))
    if width == 2:
        studied = iter(study.pairs)
        classes = [(c, [next(studied) for _ in range(c.count)]) for c in study.classes]
        tests = [tuple(None if word < 0 else word for word in pair) for pair in study.tests]
    else:
        own = [[(w,) for w in np.flatnonzero(study.words == n)] for n in range(len(study.classes))]
        classes = [(c, words[: c.count]) for c, words in zip(study.classes, own, strict=True)]
        tests = [
            word
            for c, words in zip(study.classes, own, strict=True)
            for word in words[: c.targets] + words[c.count :]
        ]
    events = [(item, c.seconds, False) for c, items in classes for item in items * c.repetitions]
    events += [(item, 1, True) for item in extras]
    for index in rng.permutation(len(events)):
        memory.study(*events[index])
    return study.split(np.column_stack([memory.test(item) for item in tests]))


def _stream(memory, study, extras):
    events = [(item, 1, True) for item in extras]
    events += [((word,), study.classes[0].seconds, False) for word in study.shown]
    found = {}
    for trial, event in enumerate(events, -len(extras)):
        if trial in study.scored:
            found[trial] = memory.test(event[0]) - getattr(memory, "usual", 0)
        memory.tick()
        memory.study(*event)
        memory.shown = None
    return np.column_stack([found[trial] for trial in study.scored])


def _give_words(memory, study):
    rng, share, category, unused, given = memory.rng, memory.m.similarity, {}, {}, {}
    prototypes = {}
    for index, c in enumerate(study.classes):
        named = isinstance(c.categories, tuple)
        names = c.categories if named else [(index, n) for n in range(c.categories)]
        for place, word in enumerate(np.flatnonzero(study.words == index)):
            vector = memory.fresh(c.frequency)
            if c.vectors:
                rows = c.vectors.values
                order = rng.random((memory.lists, len(rows))).argsort(1).T
                given[word] = rows[next(unused.setdefault(c.vectors, iter(order)))]
                vector = memory.adopted(given[word])
            elif c.categories:
                category[word] = names[(place - c.count * (place >= c.count)) % len(names)]
                prototype = prototypes.setdefault(category[word], memory.fresh(c.frequency))
                if memory.real:
                    vector = share**0.5 * prototype + (1 - share) ** 0.5 * vector
                elif vector is not None:
                    vector = np.where(memory.coin(share**0.5, vector.shape[1]), prototype, vector)
            memory.vectors[word] = vector

    def likeness(a, b):
        if a in given and b in given:
            lengths = np.linalg.norm(given[a], axis=1) * np.linalg.norm(given[b], axis=1)
            return np.maximum((given[a] * given[b]).sum(1) / lengths, 0)
        return share if a in category and category[a] == category.get(b) else 0

    memory.likeness = likeness
