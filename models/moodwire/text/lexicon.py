"""How positive or negative each word is where it stands, after negation, stress and "but".

The words and their valences are VADER's (Hutto and Gilbert 2014). A model stores its lexicon, so the
`vaderSentiment` package is read only when training.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.hash_table import Table, find_rows
from moodwire.numerics.kernels import Bools, Bytes, Floats, Hashes, kernel
from moodwire.text import emoji
from moodwire.text.scanner import HASHTAG, WORD
from moodwire.text.tokens import SHOUTED, STRETCHED, Tokens, tokenize

# What a word does to those around it.
PLAIN, NEGATES, STRENGTHENS, WEAKENS, CONTRASTS, PAUSES, STOPS, CANCELS, PASSES = range(9)

_ROLES = {
    NEGATES: "no hardly barely scarcely nobody noone",
    CONTRASTS: "but however yet nevertheless",
    PAUSES: ", - -- ( ) and because although though",
    STOPS: ". .. ! !! ? ?? ; :",
    # After these a negation denies nothing: "can't stop smiling", "not only good", "no doubt great".
    CANCELS: "stop help only wait doubt believe",
    # A negation reaches past these: "I don't think this is a good idea".
    PASSES: "think feel say be been is was a an the this that it its at all",
}
# Words of customers' praise and complaint that VADER lacks. Their valences are model-labelled.
_CUSTOMERS = {
    -2.0: """
        bricked buggy crashed crashes crashing defective faulty flimsy garbage glitchy junk laggy
        malfunction overpriced ripoff rubbish shoddy unhelpful unreliable unresponsive unusable unplayable
        unwatchable
    """,
    -1.2: """
        bland clunky freezes glitch glitches lagging leaking leaks mediocre meh outage outdated overrated
        refund slow sluggish stale tedious underwhelming
    """,
    1.8: """
        affordable durable flawlessly intuitive reliable responsive seamless seamlessly speedy stunning
        sturdy tasty
    """,
}
# VADER gives these a valence, though they often just say who a person is.
_NAMES_OF_GROUPS = "blind", "straight"
_NEGATION_REACH = 4
_NEGATED, _STRESSED, _DAMPED, _BEFORE_BUT, _AFTER_BUT = -0.6, 1.3, 0.7, 0.5, 1.5


class LexiconFeatures(NamedTuple):
    """For each token: its valence alone, its valence in context, whether it is negated, and its role.

    `emphasis` is less than 1 before a "but" and more after it, to the end of the sentence.
    """

    prior: Floats
    valence: Floats
    negated: Bools
    emphasis: Floats
    roles: Bytes


class LexiconArrays(NamedTuple):
    """A lexicon in the form that kernels take."""

    slots: Hashes
    valences: Floats
    roles: Bytes


@dataclass(frozen=True)
class Lexicon:
    keys: Hashes
    valences: Floats
    roles: Bytes

    @staticmethod
    @cache
    def from_vader() -> "Lexicon":
        from vaderSentiment import vaderSentiment as vader  # noqa: N813

        entries = {
            word: (valence, PLAIN) for word, valence in vader.SentimentIntensityAnalyzer().lexicon.items()
        }
        for word in _NAMES_OF_GROUPS:
            entries.pop(word, None)
        entries |= {word: (valence, PLAIN) for valence, words in _CUSTOMERS.items() for word in words.split()}
        entries |= {picture: (group.valence, PLAIN) for group in emoji.GROUPS for picture in group.emoji}
        for word, boost in vader.BOOSTER_DICT.items():
            entries[word] = entries.get(word, (0.0, PLAIN))[0], STRENGTHENS if boost > 0 else WEAKENS
        for role, words in (_ROLES | {NEGATES: " ".join([_ROLES[NEGATES], *vader.NEGATE])}).items():
            for word in words.split():
                entries[word] = entries.get(word, (0.0, PLAIN))[0] if role == CANCELS else 0.0, role
        tokens = tokenize(list(entries))
        # An entry that our tokens split, such as a phrase or a rare emoticon, could never be found.
        whole = np.diff(tokens.bounds) == 1
        keys, first = np.unique(tokens.hashes[tokens.bounds[:-1][whole]], return_index=True)
        valences, roles = np.array(list(entries.values()))[whole][first].T
        return Lexicon(keys, valences.astype(np.float32), roles.astype(np.uint8))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Lexicon":
        return cls(arrays["lexicon.keys"], arrays["lexicon.valences"], arrays["lexicon.roles"])

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"lexicon.keys": self.keys, "lexicon.valences": self.valences, "lexicon.roles": self.roles}

    @cached_property
    def lookup(self) -> LexiconArrays:
        # A missing word's row is -1, which is the blank entry added here.
        return LexiconArrays(
            Table(self.keys).slots, np.pad(self.valences, (0, 1)), np.pad(self.roles, (0, 1))
        )


@kernel
def lexicon_features(entries: LexiconArrays, tokens: Tokens) -> LexiconFeatures:
    slots, valences, word_roles = entries
    bounds, kinds, flags, rows = tokens.bounds, tokens.kinds, tokens.flags, find_rows(slots, tokens.hashes)
    prior, valence = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    negated, emphasis = np.empty(len(rows), np.bool_), np.empty(len(rows), np.float32)
    roles = np.empty(len(rows), np.uint8)
    for text in range(len(bounds) - 1):
        clause_start, reach, stress, weight = bounds[text], 0, 1.0, 1.0
        for token in range(bounds[text], bounds[text + 1]):
            role = roles[token] = word_roles[rows[token]]
            prior[token], emphasis[token] = valences[rows[token]], weight
            if (role == CANCELS and reach == _NEGATION_REACH) or kinds[token] == HASHTAG:
                reach = 0
            negated[token] = (reach > 0) & (kinds[token] == WORD)
            stress *= _STRESSED if flags[token] & (SHOUTED | STRETCHED) else 1.0
            valence[token] = prior[token] * stress * (_NEGATED if negated[token] else 1.0)
            reach, stress = reach - 1, 1.0
            if role == PLAIN:
                continue
            if role == NEGATES:
                reach = _NEGATION_REACH
            elif role in (STRENGTHENS, WEAKENS):
                reach, stress = reach + 1, _STRESSED if role == STRENGTHENS else _DAMPED
            elif role == PASSES:
                reach += 1
            elif role != CANCELS:
                reach, negated[token] = 0, False
                if role == CONTRASTS:
                    for earlier in range(clause_start, token):
                        emphasis[earlier] = _BEFORE_BUT
                if role != PAUSES:
                    clause_start, weight = token + 1, _AFTER_BUT if role == CONTRASTS else 1.0
    for token in range(len(rows)):
        valence[token] *= emphasis[token]
    return LexiconFeatures(prior, valence, negated, emphasis, roles)
