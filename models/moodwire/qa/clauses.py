"""A batch of pairs cut into answers, sentences, clauses and tokens, as flat arrays.

The chains run over clauses, so that one sentence can hold both praise and blame. Clauses part at "but"
and at a semicolon. In scripts without spaces, where a comma does a full stop's work, they part there too.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

from moodwire.numerics.hash_table import Table, find_row
from moodwire.numerics.kernels import Bools, Bytes, Hashes, Ints, Longs, inline, kernel
from moodwire.qa.chain import START, Codes
from moodwire.qa.opinions import Opinions, opinions_in
from moodwire.text.language import EMPTY, OK, Language, language_evidence
from moodwire.text.lexicon import LexiconArrays, LexiconFeatures
from moodwire.text.scanner import CHARACTER, NUMBER, WORD
from moodwire.text.sentences import without_code
from moodwire.text.tokens import Tokens, combine, paired, tokenize, word_at
from moodwire.text.vocabulary import Vocabulary
from moodwire.text.words import VocabularyArrays, word_rows

Spans = Sequence[tuple[int, int]]

# What leads to a clause, besides the START of an answer.
NEW_SENTENCE, PAUSE, TURN = 1, 2, 3
LINK_KINDS = 4

_COMMA, _SEMICOLON, _DOTS, _FIRST_TURN = range(4)
_CUTTING_WORDS = ", ; .. but however 但 不过 就是 只是 可是"


class Clauses(NamedTuple):
    """Every answer has at least one sentence, and every sentence one clause, even if it has no tokens."""

    tokens: Tokens
    """The answers' tokens, bounded by clause. Their spans count from the start of their answer."""
    lexical: LexiconFeatures
    match_lengths: Ints
    questions: Tokens
    question_lexical: LexiconFeatures
    statuses: Bytes
    links: Codes
    sentence_spans: Longs
    first_clauses: Ints
    """Of each answer, and then their count."""
    first_tokens: Ints
    """Of each sentence, and then their count."""
    clause_of_token: Ints
    answer_of_clause: Ints
    sentence_of_clause: Ints
    closes_answer: Bools
    closes_sentence: Bools

    def answer_of_token(self) -> Ints:
        return self.answer_of_clause[self.clause_of_token]

    @classmethod
    def read(
        cls,
        questions: Sequence[str],
        answers: Sequence[str],
        sentences: Sequence[Spans],
        vocabulary: Vocabulary,
        opinions: Opinions,
        cuts: Codes | None = None,
    ) -> "Clauses":
        """`sentences` holds the spans of each answer's sentences, in order.

        `cuts` has PAUSE or TURN for each token at which a further clause is to begin, and 0 for the others.
        """
        said, asked = (tokenize([without_code(text) for text in texts]) for texts in (answers, questions))
        sentences = [spans or [(0, 0)] for spans in sentences]
        spans = np.array(list(chain.from_iterable(chain.from_iterable(sentences))), np.int64).reshape(-1, 2)
        bounds = np.array(list(accumulate(map(len, sentences), initial=0)), np.int64)
        lexicon, openings = opinions.lookup
        known = (
            tuple(vocabulary.lookup),
            tuple(vocabulary.language),
            tuple(lexicon),
            openings,
            _cutting_words(),
        )
        cuts = np.zeros(len(said.hashes), np.int8) if cuts is None else cuts
        return _cut(known, said, asked, bounds, spans, cuts)


def batch_places(answers: Ints | Longs, code_points: Ints | Longs) -> Longs:
    """A place in an answer as one number, which grows through the batch."""
    return (answers.astype(np.int64) << 32) + code_points


@cache
def _cutting_words() -> Hashes:
    words = [tokenize([word]).hashes for word in _CUTTING_WORDS.split()]
    keys: list[Hashes] = [word if len(word) == 1 else combine(word[:1], word[1:]) for word in words]
    return Table(np.concatenate(keys)).slots


@kernel
def _cut(
    known: tuple[Any, ...], said: Tokens, asked: Tokens, span_bounds: Longs, spans: Longs, cuts: Codes
) -> Clauses:
    words, language, lexicon, openings, cutting = known
    statuses = _statuses(VocabularyArrays(*words), Language(*language), said)
    links, bounds = _clause_starts(cutting, said, span_bounds, spans, cuts)
    tokens = Tokens(bounds, said.kinds, said.flags, said.hashes, said.starts, said.ends, said.spellings)
    lexical, lengths = opinions_in(LexiconArrays(*lexicon), openings, tokens)
    question_lexical, _ = opinions_in(LexiconArrays(*lexicon), openings, asked)

    size, clause_of_token = len(links), np.empty(len(said.hashes), np.int32)
    answer_of, sentence_of = np.empty(size, np.int32), np.empty(size, np.int32)
    closes_answer, closes_sentence = np.empty(size, np.bool_), np.empty(size, np.bool_)
    first_clauses, first_tokens = np.empty(len(statuses) + 1, np.int32), np.empty(len(spans) + 1, np.int32)
    answer = sentence = -1
    for clause, link in enumerate(links):
        if link == START:
            answer += 1
            first_clauses[answer] = clause
        if link <= NEW_SENTENCE:
            sentence += 1
            first_tokens[sentence] = bounds[clause]
        answer_of[clause], sentence_of[clause] = answer, sentence
        following = links[clause + 1] if clause + 1 < size else START
        closes_answer[clause], closes_sentence[clause] = following == START, following <= NEW_SENTENCE
        for token in range(bounds[clause], bounds[clause + 1]):
            clause_of_token[token] = clause
    first_clauses[-1], first_tokens[-1] = size, bounds[-1]
    read = tokens, lexical, lengths, asked, question_lexical, statuses, links, spans
    places = (
        first_clauses,
        first_tokens,
        clause_of_token,
        answer_of,
        sentence_of,
        closes_answer,
        closes_sentence,
    )
    whole = read + places
    return Clauses(*whole)


@kernel
def _clause_starts(
    cutting: Hashes, said: Tokens, span_bounds: Longs, spans: Longs, cuts: Codes
) -> tuple[Codes, Ints]:
    """What leads to each clause, and the bounds of its tokens."""
    most = len(spans) + len(said.hashes)
    links, bounds, count = np.empty(most, np.int8), np.empty(most + 1, np.int32), 0
    for answer in range(len(span_bounds) - 1):
        after, end, last = said.bounds[answer], said.bounds[answer + 1], span_bounds[answer + 1] - 1
        for sentence in range(span_bounds[answer], last + 1):
            first = after
            while after < end and (sentence == last or said.starts[after] < spans[sentence + 1, 0]):
                after += 1
            links[count], bounds[count] = START if sentence == span_bounds[answer] else NEW_SENTENCE, first
            count += 1
            for token in range(first + 1, after):
                links[count], bounds[count] = max(_inner_link(cutting, said, token, end), cuts[token]), token
                count += links[count] > 0
    bounds[count] = len(said.hashes)
    return links[:count], bounds[: count + 1]


@kernel
def _statuses(words: VocabularyArrays, language: Language, tokens: Tokens) -> Bytes:
    """As for posts, but a bare number or letter is an answer ("4", "M") and is in no language ("e.g.")."""
    bounds, given, flags, hashes, starts, ends, spellings = tokens
    kinds = np.empty(len(given), np.uint8)
    for token, kind in enumerate(given):
        kinds[token] = NUMBER if kind == WORD and ends[token] - starts[token] == 1 else kind
    figured = Tokens(bounds, kinds, flags, hashes, starts, ends, spellings)
    statuses, _ = language_evidence(language, figured, word_rows(words, tokens))
    for answer in range(len(statuses)):
        for token in range(bounds[answer], bounds[answer + 1] if statuses[answer] == EMPTY else 0):
            if kinds[token] == NUMBER:
                statuses[answer] = OK
    return statuses


@inline
def _inner_link(cutting: Hashes, tokens: Tokens, token: int, end: int) -> int:
    """PAUSE or TURN if a clause begins at this token, which is inside a sentence, and else 0."""
    word, unspaced = tokens.hashes[token], tokens.kinds[token] == CHARACTER
    if find_row(cutting, word) >= _FIRST_TURN:
        return TURN
    if unspaced and find_row(cutting, paired(word, word_at(tokens.hashes, token + 1, end))) >= _FIRST_TURN:
        return TURN
    before = find_row(cutting, tokens.hashes[token - 1])
    spaced_out = tokens.kinds[token - 1] == CHARACTER and tokens.starts[token] > tokens.ends[token - 1]
    after_pause = unspaced and (before in (_COMMA, _DOTS) or spaced_out)
    return PAUSE if after_pause or (before == _SEMICOLON and tokens.kinds[token] <= NUMBER) else 0
