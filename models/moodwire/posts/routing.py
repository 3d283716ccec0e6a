"""Which posts go to the encoder: those whose verdict it is likely to change, for the time that they take.

TME can be sure and wrong, as on "rude and late, thank you", so its doubt alone would not do. The router is a
logistic regression on that doubt and on the post's words. It depends on the text alone, never on the load.
"""

import numpy as np

from moodwire.numerics.kernels import Bools, Floats, kernel
from moodwire.numerics.sparse import Sparse
from moodwire.posts.scores import WordScores
from moodwire.posts.tme.model import softmax

# The router's first columns. One for each word of the vocabulary follows them.
CONSTANT, LENGTH, SUMMARIES = 0, 1, 10
CONSTANT_VALUE = 3.0
# Longer posts cost more, but are not passed over for it.
_LONGEST = 40


def routed(weights: Floats, scores: WordScores) -> Bools:
    return router_features(scores, len(weights)).times(weights)[:, 0] > 0


@kernel
def router_features(scores: WordScores, width: int) -> Sparse:
    """A row for each post. A word that the vocabulary gained after the router was trained is unknown."""
    texts, polarity = len(scores.statuses), softmax(scores.logits[:, :3])
    bounds, size = np.zeros(texts + 1, np.int32), SUMMARIES * texts + len(scores.word_rows)
    columns, values, count = np.empty(size, np.int32), np.empty(size, np.float32), 0
    for text in range(texts):
        rows = scores.word_rows[scores.word_bounds[text] : scores.word_bounds[text + 1]]
        unknown = 0
        for row in rows:
            if 0 <= row < width - SUMMARIES:
                columns[count], values[count] = SUMMARIES + row, 1 / np.sqrt(len(rows) + 3)
                count += 1
            else:
                unknown += 1
        negative, neutral, positive = polarity[text]
        first, last = max(negative, neutral, positive), min(negative, neutral, positive)
        margin = first - (1 - first - last)
        summaries = (
            CONSTANT_VALUE,
            np.log(min(len(rows), _LONGEST) + 5.0),
            3.0 * negative,
            3.0 * positive,
            3.0 * margin,
            3.0 * margin * margin,
            np.log(1.001 - first),
            np.log(0.001 + negative),
            3.0 * unknown / (len(rows) + 1),
            3.0 * np.tanh(scores.language_evidence[text] / (len(rows) + 1.0)),
        )
        for column in range(SUMMARIES):
            columns[count], values[count] = column, summaries[column]
            count += 1
        bounds[text + 1] = count
    return Sparse(bounds, columns[:count], values[:count], width)
