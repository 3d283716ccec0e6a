"""An answer's first words, crossed with its question's words and with how that question leans.

This is how "No." comes to be blame after "Is it good?", and praise after "Does it leak?".
"""

import numpy as np

from moodwire.numerics.kernels import kernel
from moodwire.qa.bags import Entries, put, template
from moodwire.qa.clauses import Clauses
from moodwire.text.lexicon import STOPS, LexiconFeatures
from moodwire.text.tokens import Tokens, hash_of, paired, word_at

# A reply is the first few tokens of an answer, which is where it says yes or no.
_REPLY_TOKENS, _QUESTION_TOKENS = 5, 24
MOST_REPLY_ENTRIES = _REPLY_TOKENS * (_QUESTION_TOKENS + 4)

_REPLY = template("reply", 1.1)
_STANCE_WORD, _STANCE_BIGRAM, _STAKE_WORD, _STAKE_BIGRAM = (
    template(name, 4.0) for name in ("stance word", "stance bigram", "stake word", "stake bigram")
)
_QUESTION_MARK = hash_of("?")


@kernel
def put_reply(entries: Entries, clauses: Clauses, answer: int) -> None:
    said, asked, row = clauses.tokens, clauses.questions, clauses.first_clauses[answer]
    question = asked.hashes[asked.bounds[answer] : asked.bounds[answer + 1]][:_QUESTION_TOKENS]
    start, end = said.bounds[row], said.bounds[row + 1]
    height = min(end - start, _REPLY_TOKENS) if len(question) else 0
    leaning = _leaning(asked, clauses.question_lexical, answer) / np.sqrt(max(height, 1))
    for token in range(start, start + height):
        bigram = paired(said.hashes[token], word_at(said.hashes, token + 1, end))
        for word in question:
            put(entries, _REPLY, row, paired(bigram, word), 1 / np.sqrt(len(question) * height))
        if leaning:
            word = said.hashes[token] + np.uint64(token == start)
            put(entries, _STANCE_WORD, row, word, leaning)
            put(entries, _STANCE_BIGRAM, row, bigram, leaning)
            put(entries, _STAKE_WORD, row, word, abs(leaning))
            put(entries, _STAKE_BIGRAM, row, bigram, abs(leaning))


@kernel
def _leaning(asked: Tokens, lexical: LexiconFeatures, question: int) -> float:
    """From -1 to 1: whether a yes would be bad news or good. Only what is asked counts, not what is told."""
    start, end = asked.bounds[question], asked.bounds[question + 1]
    of_all = of_asked = 0.0
    is_asked = any_asked = False
    for token in range(end - 1, start - 1, -1):
        if token == end - 1 or lexical.roles[token] == STOPS:
            is_asked = asked.hashes[token] == _QUESTION_MARK
        of_all, of_asked = of_all + lexical.valence[token], of_asked + is_asked * lexical.valence[token]
        any_asked |= is_asked
    return float(np.tanh(1.5 * (of_asked if any_asked else of_all)))
