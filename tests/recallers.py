"""The recall models one list or one pair at a time, in plain NumPy, from their descriptions."""

import numpy as np


def _pick(rng, weights):
    below = np.cumsum(weights)
    return int(np.searchsorted(below, rng.random() * below[-1]))


class Sam:
    """Strengths in full matrices, and the retry rule as a set of (cue, image) that have failed."""

    def __init__(self, rng, context, links, e, f, g, lmax):
        self.rng, self.context, self.links, self.lmax = rng, context, links, lmax
        self.e, self.f, self.g = e, f, g
        self.said, self.failed, self.symmetric = [], set(), links.shape[0] == links.shape[1]

    def say(self, image, cue=None):
        self.said.append(image)
        self.context[image] += self.e
        if self.symmetric:
            self.links[image, image] += self.g
        if cue is not None:
            self.links[cue, image] += self.f
            if self.symmetric and cue != image:
                self.links[image, cue] += self.f

    def attempt(self, cue):
        link = np.zeros(len(self.context)) if cue is None else self.links[cue]
        image = _pick(self.rng, self.context * (1 if cue is None else link))
        if image in self.said or (cue, image) in self.failed:
            return None
        if self.rng.random() < 1 - np.exp(-self.context[image] - link[image]):
            self.say(image, cue)
            return image
        self.failed |= {(cue, image), (None, image)}
        return None

    def exhaust(self, cue, allowed=np.inf):
        """Use one cue until it has failed Lmax times in a row, and give the failures in all."""
        run = failures = 0
        while run < self.lmax and failures < allowed:
            missed = self.attempt(cue) is None
            run, failures = (run + 1) * missed, failures + missed
        return failures


def sam(rng, seconds, *, a=0.1, b=0.1, c=0.1, d=0.02, e=0.7, f=0.7, g=0.7, kmax=30, lmax=3, r=4,
        says=0.9, distractors=0, cues=()):  # fmt: skip
    size, buffer = len(seconds), []
    together = np.zeros((size + distractors,) * 2)
    for item, time in enumerate([*seconds, *[np.mean(seconds)] * distractors]):
        if len(buffer) == r:
            buffer.pop(rng.integers(r))
        buffer.append(item)
        together[np.ix_(buffer, buffer)] += time
    together = together[:size, :size]
    links = np.where(together > 0, b * together, d)
    np.fill_diagonal(links, c * np.diag(together))
    memory = Sam(rng, a * np.diag(together), links, e, f, g, lmax)
    for item in rng.permutation(buffer):
        if item < size and rng.random() < says:
            memory.say(int(item))
    failures, cue, run = 0, None, 0
    for given in cues:
        failures += memory.exhaust(given, kmax - failures)
    while failures < kmax:
        if (image := memory.attempt(cue)) is not None:
            cue, run = image, 0
        else:
            failures, run = failures + 1, run + 1
            cue = cue if run < lmax else None
    for word in memory.said:
        memory.exhaust(word)
    return [word + 1 for word in memory.said if word not in cues]


def sam_categories(rng, category, *, a, b, d, e, kmax, lmax, cues=None):
    member = np.arange(max(category) + 1)[:, None] == np.array(category)
    memory = Sam(rng, np.full(len(category), float(a)), np.where(member, b, d), e, e, e, lmax)
    failures, searched = 0, set()
    for cue in cues or ():
        memory.exhaust(cue)
    while not cues and failures < kmax:
        if (image := memory.attempt(None)) is None:
            failures += 1
        elif category[image] not in searched:
            searched.add(category[image])
            memory.exhaust(category[image])
    return [word + 1 for word in memory.said]


def metcalfe_murdock(rng, length, rehearsals, patience, delayed=0):
    links, item, said = {0: []}, 0, []
    for word in range(1, length + 1):
        links[word] = [item]
        links[item].append(word)
        item = word
        for _ in range(rng.poisson(rehearsals + delayed * (word == length))):
            item = links[item][rng.integers(len(links[item]))]
    for at in (item, 0):
        said += [at] * bool(at)
        idle = 0
        while idle < patience:
            at = links[at][rng.integers(len(links[at]))]
            is_new = at > 0 and at not in said
            said, idle = said + [at] * is_new, 0 if is_new else idle + 1
    return said


def cmr_log_likelihood(m, length, recalls, distractors=0):
    """With vectors: unit 0 is the start, then the words, then the distractors."""
    units = np.eye(1 + length + distractors)

    def drifted(context, incoming, beta):
        incoming = incoming / np.linalg.norm(incoming)
        dot = context @ incoming
        return (np.sqrt(1 + beta**2 * (dot**2 - 1)) - beta * dot) * context + beta * incoming

    context, words = units[0], units[1 : length + 1]
    to_context, to_word = (1 - m.item_learning) * words, (1 - m.context_learning) * words
    for n in range(length):
        context = drifted(context, words[n], m.encoding_drift)
        to_context[n] += m.item_learning * context
        to_word[n] += (m.context_learning + m.primacy * np.exp(-m.primacy_decay * n)) * context
    for unit in units[length + 1 :]:
        context = drifted(context, unit, m.delay_drift)
    context, left, total = drifted(context, units[0], m.start_drift), np.ones(length), 0.0
    stops = np.clip(m.stop_scale * np.exp(m.stop_growth * np.arange(length)), 1e-6, 1 - 1e-6)
    for n, word in enumerate(np.array(recalls, int) - 1):
        odds = left * np.exp(2 * np.maximum(to_word @ context, 1e-6) / m.temperature)
        total += np.log((1 - stops[n]) * odds[word] / odds.sum())
        left[word], context = 0, drifted(context, to_context[word], m.recall_drift)
    return total + (np.log(stops[len(recalls)]) if len(recalls) < length else 0)


def cleaned_up(rng, name, pairs, lexicon, rate, association):
    """The share of one list's cues whose partner is the best match, for a list shown once."""
    size = {"Minerva2": 20, "MatrixModel": 20}.get(name, 200)
    words, cues = rng.normal(0, size**-0.5, (2 * pairs + lexicon, size)), np.arange(pairs)

    def convolved(f, g):
        return np.fft.ifft(np.fft.fft(f) * np.fft.fft(g)).real

    if name == "Minerva2":
        words = rng.integers(-1, 2, words.shape)
        traces = np.hstack([words[cues], words[pairs + cues]]) * (rng.random((pairs, 40)) < rate)
        probes = np.hstack([words[cues], 0 * words[cues]])
        relevant = ((probes[:, None] != 0) | (traces != 0)).sum(-1)
        retrieved = ((probes @ traces.T / relevant) ** 3 @ traces)[:, size:]
        words = words / np.linalg.norm(words, axis=1, keepdims=True)
    elif name == "MatrixModel":
        ones = rng.integers(10, size=words.shape)
        stored = np.where(rng.random(ones.shape) < rate, ones, rng.integers(10, size=ones.shape))
        words, stored = (np.eye(10)[x].reshape(len(x), -1) for x in (ones, stored))
        matrix = stored[cues].T @ stored[pairs + cues]
        retrieved = words[cues] @ (matrix + matrix.T)
    else:
        a, b = words[cues], words[pairs + cues]
        if name == "TODAM":
            parts = np.stack([a, b, association * convolved(a, b)])
            parts = parts * (rng.random(parts.shape) < rate)
            memory = 0.995 ** np.arange(pairs) @ parts.sum(0)
        else:
            traces = convolved(a, a) + convolved(b, b) + association * convolved(a, b)
            noise = rng.normal(0, ((4 + association**2) / size) ** 0.5, traces.shape)
            memory = (rate * traces + (1 - rate**2) ** 0.5 * noise).sum(0)
        retrieved = np.fft.ifft(np.fft.fft(a).conj() * np.fft.fft(memory)).real
    matches = retrieved @ words.T + 1e-9 * rng.random((pairs, len(words)))
    matches[cues, cues] = -np.inf
    return np.mean(matches.argmax(1) == pairs + cues)


def history_factor(rng, ages, v, b, d, beta, histories=200_000):
    """Over random revivals, each weighted by the probability of the uses. Also gives its error."""
    now, level, exposure, weight = ages[0], np.ones(histories), np.zeros(histories), 1.0
    for age in [*ages[1:], 0]:
        left = np.full(histories, now - age, float)
        while (left > 0).any():
            wait = rng.exponential(1 / beta, histories)
            step = np.minimum(wait, left)
            exposure += level * -np.expm1(-d * step) / d
            level, left = np.where(wait < left, 1, level * np.exp(-d * step)), left - step
        now, weight = age, weight * (level if age else 1)
    weight = weight * (1 + exposure / b) ** -(v + len(ages))
    rates = level * (v + len(ages)) / (b + exposure)
    mean = np.average(rates, weights=weight)
    return mean, np.linalg.norm(weight * (rates - mean)) / weight.sum()
