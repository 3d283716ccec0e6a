"""What the two-level CRF sees of a clause: its words, the lexicon's view, its answer and its question.

The constants scale each template, which sets how freely its weights move under the one prior.
"""

from functools import cache, cached_property

import numpy as np

from moodwire.kernels import Bools, Doubles, Hashes, Ints, Longs
from moodwire.qa.chain import START
from moodwire.qa.clauses import Clauses
from moodwire.qa.crf import Bag, Features, Observations, Shares
from moodwire.text.lexicon import STOPS, Cues
from moodwire.text.scanner import WORD
from moodwire.text.table import MISSING, Table
from moodwire.text.tokens import Tokens, combine, tokenize

_BIGRAM, _SKIP_GRAM, _LETTERS, _SUMMARY, _VALENCE = 1.3, 0.6, 0.5, 6.0, 3.0
_QUESTION, _QUESTION_OPENING, _FIRST_QUESTION, _WHOLE_ANSWER = 0.5, 0.8, 0.7, 0.5
_ECHO, _REPLY, _STANCE = 0.7, 1.1, 4.0
# A reply is the first few tokens of an answer, which is where it says yes or no.
_REPLY_TOKENS, _QUESTION_TOKENS = 5, 24


def clause_features(clauses: Clauses) -> Observations:
    tokens, cues, size = clauses.tokens, clauses.cues, len(clauses)
    answer_of_clause, answers = clauses.answer_of_clause, len(clauses.statuses)
    said, asked = _Wording(tokens, cues), _Wording(clauses.questions, clauses.question_cues)
    openings = np.flatnonzero(clauses.links == START).astype(np.int32)
    every_clause = Shares(np.arange(size, dtype=np.int32), answer_of_clause, np.ones(size, np.float32))

    own = [
        *said.templates("clause", said.texts, said.weights),
        *_skip_grams(said),
        *_summary(clauses, said),
        *_first_question(openings, asked),
        *asked.templates("opening", openings[asked.texts], _QUESTION_OPENING * asked.weights),
        *_echoes(clauses, said, asked),
        *_replies(openings, said, asked),
    ]
    context = asked.templates("question", asked.texts, _QUESTION * asked.weights)
    answer_of_token = clauses.answer_of_token
    lengths = np.bincount(answer_of_token, minlength=answers).clip(1)
    in_answer = _WHOLE_ANSWER / np.sqrt(lengths)[answer_of_token]
    context += said.templates("answer", answer_of_token, in_answer)[:2]

    spelled = np.flatnonzero((tokens.kinds == WORD) & ~cues.negated).astype(np.int32)
    letters = letter_bag(tokens, spelled, said.texts[spelled], _LETTERS * said.weights[spelled])
    return Observations(clauses.links, [Bag(own, size), Bag(context, answers, every_clause), letters])


def letter_bag(tokens: Tokens, which: Ints, positions: Ints, amounts: Doubles) -> Bag:
    """The character n-grams of the chosen tokens, with a row for each distinct word."""
    # By spelling, since a stretched word has been given the hash of its plain form.
    distinct, rows = np.unique(tokens.spellings.hashes()[which], return_inverse=True)
    examples = np.empty(len(distinct), np.int32)
    examples[rows] = which
    bounds, grams = tokens.spellings.grams(examples)
    features = Features("letters", np.repeat(np.arange(len(distinct)), np.diff(bounds)), grams)
    return Bag(
        [features], len(distinct), Shares(positions, rows.astype(np.int32), amounts.astype(np.float32))
    )


def followed(hashes: Hashes, groups: Ints) -> Hashes:
    """The hash of each token's successor in its group, or 0 for the last."""
    following = np.zeros_like(hashes)
    following[:-1] = hashes[1:] * (groups[1:] == groups[:-1])
    return following


class _Wording:
    """The words of clauses, or of questions."""

    def __init__(self, tokens: Tokens, cues: Cues) -> None:
        self.cues, self.words, self.bounds, self.texts = cues, tokens.hashes, tokens.bounds, tokens.texts()
        self.lengths = np.diff(tokens.bounds)
        self.weights: Doubles = (1 / np.sqrt(self.lengths.clip(1))).take(self.texts)
        self.bigrams = combine(self.words, followed(self.words, self.texts))

    @cached_property
    def stops(self) -> Bools:
        """The tokens that end a sentence or a text."""
        stops: Bools = self.cues.roles == STOPS
        stops[self.bounds[1:][self.lengths > 0] - 1] = True
        return stops

    @cached_property
    def sentences(self) -> Longs:
        return np.cumsum(self.stops) - self.stops

    def templates(self, name: str, rows: Ints, weights: Doubles) -> list[Features]:
        firsts = self.bounds[:-1][self.lengths > 0]
        negated, rated = np.flatnonzero(self.cues.negated), np.flatnonzero(self.cues.prior)
        ratings = self.cues.prior[rated].round() + 8 + 16 * self.cues.negated[rated]
        return [
            Features(f"{name} word", rows, self.words, weights),
            Features(f"{name} bigram", rows, self.bigrams, _BIGRAM * weights),
            Features(f"{name} first", rows[firsts], self.words[firsts], _BIGRAM * weights[firsts]),
            Features(f"{name} negated", rows[negated], self.words[negated], weights[negated]),
            Features(f"{name} rating", rows[rated], ratings, _VALENCE * weights[rated]),
        ]


def _skip_grams(said: _Wording) -> list[Features]:
    """Pairs of tokens with one or two between them."""
    second = followed(followed(said.words, said.texts), said.texts)
    keys = np.append(combine(said.words, second), combine(said.words, followed(second, said.texts)))
    return [Features("skip-gram", np.tile(said.texts, 2), keys, np.tile(_SKIP_GRAM * said.weights, 2))]


def _first_question(openings: Ints, asked: _Wording) -> list[Features]:
    """Where several things are asked, an answer begins with the first."""
    first = np.flatnonzero(asked.sentences == asked.sentences[asked.bounds[asked.texts]])
    answers = asked.texts[first]
    rows, weights = openings[answers], _FIRST_QUESTION / np.sqrt(np.bincount(answers)[answers])
    return [
        Features("first question word", rows, asked.words[first], weights),
        Features("first question bigram", rows, asked.bigrams[first], weights),
    ]


def _summary(clauses: Clauses, said: _Wording) -> list[Features]:
    """A few numbers for each clause: its valences, its answer's, its length and its place."""
    size, answers, valence = len(clauses), clauses.answer_of_clause, clauses.cues.valence
    rows, counts = np.arange(size), np.bincount(answers)
    praise = np.bincount(said.texts, valence.clip(min=0), size)
    blame = np.bincount(said.texts, -valence.clip(max=0), size)
    balance = np.tanh((praise - blame) / 3)
    numbers = {
        "praise": np.sqrt(praise),
        "blame": np.sqrt(blame),
        "balance": balance,
        "balance of the others": 2 * (np.bincount(answers, balance)[answers] - balance) / counts[answers],
        "length": np.log1p(said.lengths) / 2,
        "bias": np.ones(size),
    }
    order = (rows - (np.cumsum(counts) - counts)[answers]).clip(max=2)
    place = counts[answers].clip(max=6) * 8 + order * 2 + clauses.closes_answer
    dense = [Features(name, rows, 0, _SUMMARY * values) for name, values in numbers.items()]
    return [*dense, Features("place", rows, place, 2.0)]


def _echoes(clauses: Clauses, said: _Wording, asked: _Wording) -> list[Features]:
    """The words around those that repeat the question: "not <that>" denies whatever was asked."""
    in_question = Table(np.unique(combine(asked.words, asked.texts.astype(np.uint64))))
    echoed = in_question.find(combine(said.words, clauses.answer_of_token.astype(np.uint64))) != MISSING
    masked = np.where(echoed, np.uint64(1), said.words)
    following = followed(masked, said.texts)
    near = np.flatnonzero(echoed | (following == 1))
    keys = combine(masked[near], following[near])
    return [Features("echo", said.texts[near], keys, _ECHO * said.weights[near])]


def _replies(openings: Ints, said: _Wording, asked: _Wording) -> list[Features]:
    """The answer's first bigrams, crossed with the question's words and with how the question leans.

    This is how "No." comes to be blame after "Is it good?", and praise after "Does it leak?".
    """
    widths = asked.lengths.clip(max=_QUESTION_TOKENS)
    heights = said.lengths[openings].clip(max=_REPLY_TOKENS) * (widths > 0)
    answers, steps = _counted(heights)
    rows = openings[answers]
    reply = said.bounds[rows] + steps
    which, across = _counted(widths[answers])
    keys = combine(said.bigrams[reply][which], asked.words[asked.bounds[answers][which] + across])
    crossed = Features(
        "reply", rows[which], keys, (_REPLY / np.sqrt(widths[answers] * heights[answers]))[which]
    )

    leaning = _STANCE * _leaning(asked)[answers] / np.sqrt(heights[answers])
    leans = np.flatnonzero(leaning)
    rows, reply, leaning = rows[leans], reply[leans], leaning[leans]
    cues = {"word": said.words[reply] + (steps[leans] == 0), "bigram": said.bigrams[reply]}
    stances = [Features(f"stance {name}", rows, keys, leaning) for name, keys in cues.items()]
    return [
        crossed,
        *stances,
        *(Features(f"stake {name}", rows, keys, abs(leaning)) for name, keys in cues.items()),
    ]


def _leaning(asked: _Wording) -> Doubles:
    """From -1 to 1: whether a yes would be bad news or good. Only what is asked counts, not what is told."""
    is_asked = (asked.words[asked.stops] == _question_mark())[asked.sentences]
    counts = is_asked | (np.bincount(asked.texts, is_asked, len(asked.lengths)) == 0)[asked.texts]
    valence = np.bincount(asked.texts, asked.cues.valence * counts, len(asked.lengths))
    return np.asarray(np.tanh(1.5 * valence))


@cache
def _question_mark() -> Hashes:
    return tokenize(["?"]).hashes


def _counted(counts: Ints) -> tuple[Ints, Ints]:
    """Each index as often as its count, and beside it 0, 1, 2 and so on."""
    indexes = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return indexes, np.arange(len(indexes), dtype=np.int32) - (np.cumsum(counts, dtype=np.int32) - counts)[
        indexes
    ]
