"""The topics of new texts (Cheng, Yan, Lan and Guo 2014)."""

from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Floats, Ints, prefetch, vector_kernel
from moodwire.text.tokens import Tokens
from moodwire.topics.biterms import contents

STRONGEST = 3
"""How many topics a result names, at most."""

_FAINTEST = 0.05


class Probabilities(NamedTuple):
    """A topic model as kernels take it. `word_of_row` leads from the vocabulary to the topics' words.

    A topic is named for a text only if the text's words have `least_support` of its probability between them.
    """

    topic_shares: Floats
    word_given_topic: Floats
    word_of_row: Ints
    window: int
    least_support: Floats
    weigh_biterms: bool


class TopicMix(NamedTuple):
    """For each text: every topic's share, the count of biterms, and the strongest topics with their shares.

    `strongest` holds the topics' places among the columns, and -1 where a text has no more.
    """

    shares: Floats
    biterms: Ints
    strongest: Ints
    weights: Floats


@vector_kernel
def infer(model: Probabilities, tokens: Tokens, rows: Ints) -> TopicMix:
    """P(topic | text), the mean of P(topic | biterm) over the text's biterms.

    With `weigh_biterms`, the mean is weighted by P(biterm), so chance pairs of words count for little.
    """
    topic_shares, word_given_topic, word_of_row, window, least_support, weigh_biterms = model
    bounds, words = contents(tokens.bounds, rows, word_of_row)
    texts, topics = len(bounds) - 1, len(topic_shares)
    shares, biterms = np.zeros((texts, topics), np.float32), np.zeros(texts, np.int32)
    strongest, weights = np.full((texts, STRONGEST), -1, np.int32), np.zeros((texts, STRONGEST), np.float32)
    joint = np.empty(topics, np.float32)
    for text in range(texts):
        start, end = bounds[text], bounds[text + 1]
        for left in range(start, end):
            for topic in range(0, topics, 16):
                prefetch(word_given_topic, words[min(left + 12, len(words) - 1)] * topics + topic)
            for right in range(left + 1, min(left + window, end)):
                first, second = np.uint32(words[left]), np.uint32(words[right])
                if first == second:
                    continue
                total = np.float32(0)
                for topic in range(topics):
                    joint[topic] = (
                        topic_shares[topic] * word_given_topic[first, topic] * word_given_topic[second, topic]
                    )
                    total += joint[topic]
                total = np.float32(1) if weigh_biterms else total
                for topic in range(topics):
                    shares[text, topic] += joint[topic] / total
                biterms[text] += 1
        if start == end:
            continue
        if biterms[text] == 0:
            # A single word makes no biterm, so its own probabilities are used.
            biterms[text] = 1
            for topic in range(topics):
                shares[text, topic] = topic_shares[topic] * word_given_topic[words[start], topic]
        total = np.float32(0)
        for topic in range(topics):
            total += shares[text, topic]
        for topic in range(topics):
            shares[text, topic] /= total
        for topic in range(topics):
            if shares[text, topic] < _FAINTEST:
                continue
            support = np.float32(0)
            for word in words[start:end]:
                support += word_given_topic[np.uint32(word), topic]
            if support < least_support[topic]:
                continue
            candidate, weight = topic, shares[text, topic]
            for rank in range(STRONGEST):
                if weight > weights[text, rank]:
                    strongest[text, rank], candidate = candidate, strongest[text, rank]
                    weights[text, rank], weight = weight, weights[text, rank]
    return TopicMix(shares, biterms, strongest, weights)
