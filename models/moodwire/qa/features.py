"""What the two-level CRF sees of a clause: its words, the lexicon's view, its answer and its question."""

from typing import NamedTuple

import numpy as np

from moodwire.numerics.hash_table import first_places
from moodwire.numerics.kernels import Bools, Doubles, Hashes, inline, kernel
from moodwire.qa.bags import (
    Entries,
    Observations,
    Template,
    letter_bag,
    own_bag,
    put,
    room_for,
    shared_bag,
    template,
)
from moodwire.qa.clauses import Clauses
from moodwire.qa.replies import MOST_REPLY_ENTRIES, put_reply
from moodwire.text.lexicon import STOPS, LexiconFeatures
from moodwire.text.scanner import WORD
from moodwire.text.tokens import Tokens, paired, word_at


class _Wording(NamedTuple):
    """The templates for the words of a clause or a question."""

    word: Template
    bigram: Template
    first: Template
    negated: Template
    rating: Template


def _wording(name: str, scale: float) -> _Wording:
    scales = {"word": 1.0, "bigram": 1.3, "first": 1.3, "negated": 1.0, "rating": 3.0}
    return _Wording(*(template(f"{name} {part}", scale * each) for part, each in scales.items()))


_CLAUSE, _OPENING, _QUESTION = _wording("clause", 1.0), _wording("opening", 0.8), _wording("question", 0.5)
_ANSWER_WORD, _ANSWER_BIGRAM = template("answer word", 0.5), template("answer bigram", 0.5 * 1.3)
_FIRST_WORD, _FIRST_BIGRAM = template("first question word", 0.7), template("first question bigram", 0.7)
_SKIP_GRAM, _ECHO, _PLACE = template("skip-gram", 0.6), template("echo", 0.7), template("place", 2.0)
_PRAISE, _BLAME, _BALANCE, _OTHERS, _LENGTH, _BIAS = (
    template(name, 6.0) for name in ("praise", "blame", "balance", "balance of the others", "length", "bias")
)
_LETTERS = 0.5
_NO_KEY, _ECHOED = np.uint64(0), np.uint64(1)


@kernel
def clause_features(clauses: Clauses) -> Observations:
    said, asked, firsts = clauses.tokens, clauses.questions, clauses.first_clauses
    size, answers, words, asked_words = (
        len(clauses.links),
        len(firsts) - 1,
        len(said.hashes),
        len(asked.hashes),
    )
    own = room_for(8 * words + 7 * size + 7 * asked_words + MOST_REPLY_ENTRIES * answers)
    context = room_for(2 * words + 5 * asked_words)
    echoed, letter_amounts = _echoed(clauses), np.empty(size)
    for answer in range(answers):
        opening, after = int(firsts[answer]), int(firsts[answer + 1])
        _put_wording(own, _OPENING, opening, asked, clauses.question_lexical, answer)
        _put_wording(context, _QUESTION, answer, asked, clauses.question_lexical, answer)
        _put_first_question(own, opening, asked, clauses.question_lexical, answer)
        put_reply(own, clauses, answer)
        _put_summaries(own, said, clauses.lexical, opening, after)
        in_answer = _weight(said.bounds[after] - said.bounds[opening])
        for clause in range(opening, after):
            _put_wording(own, _CLAUSE, clause, said, clauses.lexical, clause)
            start, end = said.bounds[clause], said.bounds[clause + 1]
            weight = _weight(end - start)
            letter_amounts[clause] = _LETTERS * weight
            for token in range(start, end):
                word = said.hashes[token]
                put(context, _ANSWER_WORD, answer, word, in_answer)
                put(
                    context,
                    _ANSWER_BIGRAM,
                    answer,
                    paired(word, word_at(said.hashes, token + 1, end)),
                    in_answer,
                )
                for gap in range(2, 4):
                    put(own, _SKIP_GRAM, clause, paired(word, word_at(said.hashes, token + gap, end)), weight)
            _put_echoes(own, clause, said.hashes[start:end], echoed[start:end], weight)
    spelled = np.empty(words, np.bool_)
    for token in range(words):
        spelled[token] = said.kinds[token] == WORD and not clauses.lexical.negated[token]
    letters = letter_bag(said.spellings, spelled, clauses.clause_of_token, letter_amounts)
    bags = own_bag(own, size), shared_bag(context, answers, clauses.answer_of_clause), letters
    return Observations(clauses.links, bags)


@inline
def _weight(words: int) -> float:
    return float(1 / np.sqrt(max(words, 1)))


@kernel
def _put_wording(
    entries: Entries, kinds: _Wording, row: int, tokens: Tokens, lexical: LexiconFeatures, text: int
) -> None:
    start, end = tokens.bounds[text], tokens.bounds[text + 1]
    weight = _weight(end - start)
    for token in range(start, end):
        word = tokens.hashes[token]
        put(entries, kinds.word, row, word, weight)
        put(entries, kinds.bigram, row, paired(word, word_at(tokens.hashes, token + 1, end)), weight)
        if token == start:
            put(entries, kinds.first, row, word, weight)
        if lexical.negated[token]:
            put(entries, kinds.negated, row, word, weight)
        if lexical.prior[token]:
            rating = np.rint(lexical.prior[token]) + 8 + 16 * lexical.negated[token]
            put(entries, kinds.rating, row, np.uint64(rating), weight)


@kernel
def _put_first_question(
    entries: Entries, row: int, asked: Tokens, lexical: LexiconFeatures, answer: int
) -> None:
    """Where several things are asked, an answer begins with the first."""
    start, end = asked.bounds[answer], asked.bounds[answer + 1]
    stop = start
    while stop < end - 1 and lexical.roles[stop] != STOPS:
        stop += 1
    weight = _weight(stop + 1 - start)
    for token in range(start, min(stop + 1, end)):
        word = asked.hashes[token]
        put(entries, _FIRST_WORD, row, word, weight)
        put(entries, _FIRST_BIGRAM, row, paired(word, word_at(asked.hashes, token + 1, end)), weight)


@kernel
def _put_summaries(
    entries: Entries, said: Tokens, lexical: LexiconFeatures, opening: int, after: int
) -> None:
    """A few numbers for each clause of an answer: its valences, the others', its length and its place."""
    count, total = after - opening, 0.0
    balances: Doubles = np.empty(count)
    for clause in range(opening, after):
        praise = blame = 0.0
        for token in range(said.bounds[clause], said.bounds[clause + 1]):
            praise, blame = praise + max(lexical.valence[token], 0), blame - min(lexical.valence[token], 0)
        balances[clause - opening] = np.tanh((praise - blame) / 3)
        total += balances[clause - opening]
        put(entries, _PRAISE, clause, _NO_KEY, np.sqrt(praise))
        put(entries, _BLAME, clause, _NO_KEY, np.sqrt(blame))
    for order, balance in enumerate(balances):
        clause = opening + order
        put(entries, _BALANCE, clause, _NO_KEY, balance)
        put(entries, _OTHERS, clause, _NO_KEY, 2 * (total - balance) / count)
        put(
            entries,
            _LENGTH,
            clause,
            _NO_KEY,
            np.log1p(float(said.bounds[clause + 1] - said.bounds[clause])) / 2,
        )
        put(entries, _BIAS, clause, _NO_KEY, 1.0)
        put(
            entries,
            _PLACE,
            clause,
            np.uint64(min(count, 6) * 8 + min(order, 2) * 2 + (order == count - 1)),
            1.0,
        )


@kernel
def _echoed(clauses: Clauses) -> Bools:
    """Which of the answers' tokens stand in their questions too."""
    said, asked = clauses.tokens.hashes, clauses.questions
    keys, echoed = np.empty(len(asked.hashes) + len(said), np.uint64), np.empty(len(said), np.bool_)
    for answer in range(len(asked.bounds) - 1):
        for token in range(asked.bounds[answer], asked.bounds[answer + 1]):
            keys[token] = paired(asked.hashes[token], np.uint64(answer))
    for token, clause in enumerate(clauses.clause_of_token):
        keys[len(asked.hashes) + token] = paired(said[token], np.uint64(clauses.answer_of_clause[clause]))
    for token, first in enumerate(first_places(keys)[len(asked.hashes) :]):
        echoed[token] = first < len(asked.hashes)
    return echoed


@inline
def _put_echoes(entries: Entries, clause: int, words: Hashes, echoed: Bools, weight: float) -> None:
    """The words around those that repeat the question: "not <that>" denies whatever was asked."""
    following = _NO_KEY
    for at in range(len(words) - 1, -1, -1):
        masked = _ECHOED if echoed[at] else words[at]
        if masked == _ECHOED or following == _ECHOED:
            put(entries, _ECHO, clause, paired(masked, following), weight)
        following = masked
