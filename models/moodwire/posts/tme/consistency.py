"""Emotions that fit the sentiment.

Labels tell how often each emotion goes with each sentiment. A post's emotions given a sentiment are those
that TME finds in it, less the ones that seldom go with that sentiment. These are averaged over the post's own
sentiment, so the emotions follow it even when only the sentiment is retrained.
"""

import numpy as np

from moodwire.numerics.dense import times
from moodwire.numerics.kernels import Floats, kernel

NO_RATES = np.zeros((0, 0), np.float32)

# The likeliest sentiment has this share of the average to itself. Otherwise a post that is only just negative
# would often be joyful, since joy has the positive side to itself and several emotions share the negative.
_VERDICT_SHARE = 0.5
# Rates above this one count alike. The emotions' own weights know more about such pairs than the rates do.
_USUAL_RATE = 0.05
# For each sentiment, how steeply a rarer emotion is held back. A neutral post may well have a mild one.
_STEEPNESS = np.array([[8], [1], [8]], np.float32)
_SMOOTHING, _LEAST_FIT = 0.5, 1e-9


def sentiment_rates(polarity: Floats, emotions: Floats, prior_counts: Floats | float = 0.0) -> Floats:
    """P(sentiment | emotion), with a row for each sentiment, from posts' shares of both.

    >>> sentiment_rates(np.eye(2, dtype=np.float32), np.eye(2, dtype=np.float32)).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    counts = times(polarity.T.copy(), emotions) + prior_counts + _SMOOTHING
    return np.asarray(counts / counts.sum(axis=0), np.float32)


@kernel
def consistent(emotions: Floats, polarity: Floats, rates: Floats) -> Floats:
    fitted, fits = (
        np.zeros(emotions.shape, np.float32),
        np.minimum(rates / _USUAL_RATE, 1) ** _STEEPNESS + _LEAST_FIT,
    )
    for text in range(len(emotions)):
        verdict = np.argmax(polarity[text])
        for sentiment in range(len(rates)):
            share = (1 - _VERDICT_SHARE) * polarity[text, sentiment] + _VERDICT_SHARE * (sentiment == verdict)
            total = 0.0
            for emotion in range(emotions.shape[1]):
                total += emotions[text, emotion] * fits[sentiment, emotion]
            for emotion in range(emotions.shape[1]):
                fitted[text, emotion] += share / total * emotions[text, emotion] * fits[sentiment, emotion]
    return fitted
