"""A batch of pairs cut into answers, sentences, clauses and tokens, as flat arrays.

The chains run over clauses, so that one sentence can hold both praise and blame. Clauses part at "but"
and at a semicolon. In scripts without spaces, where a comma does a full stop's work, they part there too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

import numpy as np

from moodwire.kernels import Bools, Bytes, Hashes, Ints, Longs
from moodwire.qa.chain import START, Codes
from moodwire.qa.opinions import Opinions
from moodwire.text.language import EMPTY, OK
from moodwire.text.lexicon import Cues
from moodwire.text.scanner import CHARACTER, NUMBER, WORD
from moodwire.text.sentences import without_code
from moodwire.text.table import Table
from moodwire.text.tokens import Tokens, combine, tokenize
from moodwire.text.vocabulary import Vocabulary

Spans = Sequence[tuple[int, int]]

# What leads to a clause, besides the START of an answer.
NEW_SENTENCE, PAUSE, TURN = 1, 2, 3
LINK_KINDS = 4

_COMMA, _SEMICOLON, _DOTS, _FIRST_TURN = range(4)
_CUTTING_WORDS = ", ; .. but however 但 不过 就是 只是 可是"


@dataclass(frozen=True)
class Clauses:
    """Every answer has at least one sentence, and every sentence one clause, even if it has no tokens."""

    tokens: Tokens
    """The answers' tokens, bounded by clause. Their spans count from the start of their answer."""
    links: Codes
    sentence_spans: Longs
    cues: Cues
    match_lengths: Ints
    questions: Tokens
    question_cues: Cues
    statuses: Bytes

    @classmethod
    def read(
        cls,
        questions: Sequence[str],
        answers: Sequence[str],
        sentences: Sequence[Spans],
        vocabulary: Vocabulary,
        opinions: Opinions,
    ) -> "Clauses":
        """`sentences` holds the spans of each answer's sentences, in order."""
        tokens = tokenize([without_code(answer) for answer in answers])
        statuses = _statuses(tokens, vocabulary)
        sentences = [spans or [(0, 0)] for spans in sentences]
        spans = np.fromiter(chain.from_iterable(chain.from_iterable(sentences)), np.int64).reshape(-1, 2)
        owners = np.repeat(np.arange(len(answers)), [len(spans) for spans in sentences])
        firsts = np.searchsorted(place(tokens.texts(), tokens.starts), place(owners, spans[:, 0]))

        inner_links = _inner_links(tokens)
        inner_links[firsts[firsts < len(inner_links)]] = 0
        cuts = np.flatnonzero(inner_links)
        links = np.append(np.where(np.diff(owners, prepend=-1), START, NEW_SENTENCE), inner_links[cuts])
        firsts = np.append(firsts, cuts)
        order = np.argsort(firsts, kind="stable")
        tokens = tokens._replace(bounds=np.append(firsts[order], len(tokens.hashes)).astype(np.int32))

        asked = tokenize([without_code(question) for question in questions])
        asked_cues, _ = opinions.read(asked)
        return cls(
            tokens, links[order].astype(np.int8), spans, *opinions.read(tokens), asked, asked_cues, statuses
        )

    def __len__(self) -> int:
        return len(self.links)

    @cached_property
    def clause_of_token(self) -> Ints:
        return self.tokens.texts()

    @cached_property
    def answer_of_clause(self) -> Ints:
        return np.cumsum(self.links == START, dtype=np.int32) - 1

    @cached_property
    def answer_of_token(self) -> Ints:
        return self.answer_of_clause.take(self.clause_of_token)

    @cached_property
    def sentence_of_clause(self) -> Ints:
        return np.cumsum(self.links <= NEW_SENTENCE, dtype=np.int32) - 1

    @cached_property
    def sentence_of_token(self) -> Ints:
        return self.sentence_of_clause.take(self.clause_of_token)

    @cached_property
    def answer_of_sentence(self) -> Ints:
        return self.answer_of_clause[self.closes_sentence]

    @cached_property
    def closes_answer(self) -> Bools:
        return np.append(self.links[1:] == START, True)

    @cached_property
    def closes_sentence(self) -> Bools:
        return np.append(self.links[1:] <= NEW_SENTENCE, True)


def place(answers: Ints | Longs, code_points: Ints | Longs) -> Longs:
    """A place in an answer as one number, which grows through the batch."""
    return (answers.astype(np.int64) << 32) + code_points


def _statuses(tokens: Tokens, vocabulary: Vocabulary) -> Bytes:
    """As for posts, but a bare number or letter is an answer ("4", "M") and is in no language ("e.g.")."""
    is_figure = (tokens.kinds == NUMBER) | ((tokens.kinds == WORD) & (tokens.ends - tokens.starts == 1))
    kinds = np.where(is_figure, np.uint8(NUMBER), tokens.kinds)
    statuses = vocabulary.language.statuses(tokens._replace(kinds=kinds), vocabulary.find(tokens))
    with_figures = tokens.texts()[is_figure]
    statuses[with_figures[statuses[with_figures] == EMPTY]] = OK
    return statuses


@cache
def _cutting_words() -> Table:
    words = [tokenize([word]).hashes for word in _CUTTING_WORDS.split()]
    keys: list[Hashes] = [word if len(word) == 1 else combine(word[:1], word[1:]) for word in words]
    return Table(np.concatenate(keys))


def _inner_links(tokens: Tokens) -> Codes:
    """PAUSE or TURN at each token that would begin a clause inside a sentence, and 0 at the others."""
    links = np.zeros(len(tokens.hashes), np.int8)
    words = _cutting_words().find(tokens.hashes)
    unspaced = tokens.kinds == CHARACTER
    spaced_out = unspaced[:-1] & (tokens.starts[1:] > tokens.ends[:-1])
    after_pause = (words[:-1] == _COMMA) | (words[:-1] == _DOTS) | spaced_out
    links[1:][(after_pause & unspaced[1:]) | ((words[:-1] == _SEMICOLON) & (tokens.kinds[1:] <= NUMBER))] = (
        PAUSE
    )
    characters = np.flatnonzero(unspaced[:-1] & (np.diff(tokens.texts()) == 0))
    pairs = _cutting_words().find(combine(tokens.hashes[characters], tokens.hashes[characters + 1]))
    links[words >= _FIRST_TURN] = links[characters[pairs >= _FIRST_TURN]] = TURN
    return links
