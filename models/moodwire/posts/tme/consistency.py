"""Emotions that fit the sentiment.

Each emotion goes with each sentiment at some rate, which labels tell. By Bayes' rule, those rates turn the
emotions that TME finds in a post into its emotions given each sentiment. These are then averaged over the
post's own sentiment (Jeffrey's rule), so the emotions follow it even when only the sentiment is retrained.
"""

import numpy as np

from moodwire.numerics.dense import times
from moodwire.numerics.kernels import Floats, kernel

NO_RATES = np.zeros((0, 0), np.float32)

# The likeliest sentiment has this share of the average to itself. Otherwise a post that is only just negative
# would often be joyful, since joy has the positive side to itself and several emotions share the negative.
_VERDICT_SHARE = 0.3
_SMOOTHING = 0.5


def sentiment_rates(polarity: Floats, emotions: Floats, prior_counts: Floats | float = 0.0) -> Floats:
    """P(sentiment | emotion), with a row for each sentiment, from posts' shares of both.

    >>> sentiment_rates(np.eye(2, dtype=np.float32), np.eye(2, dtype=np.float32)).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    counts = times(polarity.T.copy(), emotions) + prior_counts + _SMOOTHING
    return np.asarray(counts / counts.sum(axis=0), np.float32)


@kernel
def consistent(emotions: Floats, polarity: Floats, rates: Floats) -> Floats:
    fitted = np.zeros(emotions.shape, np.float32)
    for text in range(len(emotions)):
        verdict = np.argmax(polarity[text])
        for sentiment in range(len(rates)):
            share = (1 - _VERDICT_SHARE) * polarity[text, sentiment] + _VERDICT_SHARE * (sentiment == verdict)
            total = 0.0
            for emotion in range(emotions.shape[1]):
                total += emotions[text, emotion] * rates[sentiment, emotion]
            for emotion in range(emotions.shape[1]):
                fitted[text, emotion] += share / total * emotions[text, emotion] * rates[sentiment, emotion]
    return fitted
