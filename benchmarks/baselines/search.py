"""numba: SAM's free recall, with running sums that are kept until the cue changes."""

# ruff: noqa: NPY002
import numba
import numpy as np

F = np.float32
A, B, C, D, E, KMAX, LMAX, BUFFER, SAYS = F(0.1), F(0.1), F(0.1), F(0.02), F(0.7), 30, 3, 4, 0.9
compiled = numba.njit(fastmath=True, error_model="numpy")


@compiled
def _study(length, seconds, end, held):
    for word in range(length):
        end[word] = length * seconds
        place = word if word < BUFFER else int(np.random.random() * BUFFER)
        if word >= BUFFER:
            end[held[place]] = word * seconds
        held[place] = word


@compiled
def _recall(length, seconds, floats, whole, tried, held, order):
    """The number recalled, with the words in ``order``. ``tried`` has a bit for each image."""
    end, context, links, below, source = floats[0], floats[1], floats[2], floats[3], whole
    _study(length, seconds, end, held)
    for word in range(length):
        context[word], source[word], tried[word] = A * (end[word] - word * seconds), -1, 0
    known = barred = count = failures = rechecked = 0
    for place in range(BUFFER):
        other = place + int(np.random.random() * (BUFFER - place))
        held[place], held[other] = held[other], held[place]
        if np.random.random() < SAYS:
            order[count], count, known = held[place], count + 1, known | 1 << held[place]
            context[held[place]] += E
    cue, misses = -1, 0
    while True:
        if cue < 0:
            links[:] = 1
        else:
            start, stop = F(cue * seconds), end[cue]
            for word in range(length):
                shared = min(end[word], stop) - max(F(word * seconds), start)
                links[word] = (B * shared if shared > 0 else D) + E * (source[word] == cue)
            if source[cue] >= 0:
                links[source[cue]] += E
            links[cue] = C * (stop - start) + E
        total = F(0)
        for word in range(length):
            total += context[word] * links[word]
            below[word] = total
        while True:
            draw, image = F(np.random.random()) * total, 0
            for word in range(length - 1):
                image += below[word] < draw
            bit, searching = 1 << image, failures < KMAX
            if not (known | (barred if cue < 0 else tried[cue])) & bit:
                strength = context[image] + (links[image] if cue >= 0 else 0)
                if np.random.random() > np.exp(-strength):
                    order[count], count, known, misses = image, count + 1, known | bit, 0
                    context[image] += E
                    source[image], cue = cue, image if searching else cue
                    break
                barred |= bit
                if cue >= 0:
                    tried[cue] |= bit
            failures, misses = failures + searching, misses + 1
            if (searching and failures == KMAX) or (cue >= 0 and misses == LMAX):
                cue, misses = -1, 0
                if failures == KMAX:
                    if rechecked == count:
                        return count
                    cue, rechecked = order[rechecked], rechecked + 1
                break


@numba.njit(parallel=True)
def counts(subjects, lists, length, seconds):
    """``[subjects, outputs, 1 + words]``, for lists of up to 62 words."""
    out = np.zeros((subjects, length, length + 1), np.int64)
    for subject in numba.prange(subjects):
        floats, whole = np.empty((4, length), F), np.empty((2, length), np.int32)
        tried, held = np.empty(length, np.int64), np.empty(BUFFER, np.int64)
        for _ in range(lists):
            count = _recall(length, F(seconds), floats, whole[0], tried, held, whole[1])
            for output in range(length):
                out[subject, output, whole[1, output] + 1 if output < count else 0] += 1
    return out
