"""A text's tone in a few numbers: what the lexicon finds in it, and how loudly it is written."""

import numpy as np

from moodwire.numerics.kernels import Floats, vector_kernel
from moodwire.text.lexicon import NEGATES, LexiconFeatures
from moodwire.text.scanner import EMOJI, EMOTICON
from moodwire.text.tokens import SHOUTED, STRETCHED, Tokens

TONES = 18


@vector_kernel
def tone_features(tokens: Tokens, lexical: LexiconFeatures) -> Floats:
    """A row of TONES numbers for each text, the first of them a constant."""
    bounds, kinds, flags = tokens.bounds, tokens.kinds, tokens.flags
    prior, valence, negated, _, roles = lexical
    rows = np.zeros((len(bounds) - 1, TONES), np.float32)
    for text in range(len(rows)):
        positive = negative = highest = lowest = last = 0.0
        denied_positive = denied_negative = smiles = frowns = 0.0
        negations = shouted = stretched = 0
        for token in range(np.uint32(bounds[text]), np.uint32(bounds[text + 1])):
            negations += roles[token] == NEGATES
            shouted += flags[token] & SHOUTED != 0
            stretched += flags[token] & STRETCHED != 0
            if valence[token] == 0:
                continue
            last = valence[token]
            up, down = max(last, 0.0), max(-last, 0.0)
            positive, negative, highest, lowest = (
                positive + up,
                negative + down,
                max(highest, up),
                max(lowest, down),
            )
            if negated[token]:
                denied_positive += max(prior[token], 0.0)
                denied_negative += max(-prior[token], 0.0)
            if kinds[token] in (EMOJI, EMOTICON):
                smiles, frowns = smiles + up, frowns + down
        length, balance = float(bounds[text + 1] - bounds[text]), positive - negative
        # Amounts saturate, so that a long text is not taken for a strong one.
        amounts = (positive, negative, denied_positive, denied_negative, smiles, frowns)
        for place, amount in enumerate((*amounts, float(negations), float(shouted), float(stretched))):
            rows[text, 1 + place] = 3 * amount / (amount + 4)
        rows[text, 0] = 3
        rows[text, 10] = balance / np.sqrt(balance**2 + 15)
        rows[text, 11], rows[text, 12], rows[text, 13] = highest / 2, lowest / 2, last / 2
        rows[text, 14], rows[text, 15] = 4 * positive / (length + 12), 4 * negative / (length + 12)
        rows[text, 16], rows[text, 17] = positive + negative == 0, 4 * length / (length + 20) - 2
    return rows
