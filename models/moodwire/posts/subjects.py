"""Rules that find a post's subjects in its words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from moodwire.errors import UsageError
from moodwire.messages.subjects import SubjectRule
from moodwire.numerics.hash_table import Table
from moodwire.numerics.kernels import Hashes, Longs
from moodwire.posts.mentions import Spans, with_plurals
from moodwire.text.scanner import HASHTAG, LINK
from moodwire.text.tokens import STRETCHED, Spellings, Tokens, combine, tokenize


class SubjectFinder:
    """Looks for every rule's terms at once, in tokens that the model needs anyway.

    >>> rule = SubjectRule(keywords=("acme", "road runner"), exclude=("acme studios",))
    >>> finder = SubjectFinder({"acme": rule})
    >>> texts = ["I love Acme's rockets", "Acme Studios is hiring", "macmen", "#RoadRunner", "road runners"]
    >>> finder(texts, tokenize(texts))
    [('acme',), (), (), ('acme',), ('acme',)]
    """

    def __init__(self, rules: Mapping[str, SubjectRule]) -> None:
        self._names = list(rules)
        meanings: dict[int, list[tuple[int, bool]]] = defaultdict(list)
        self._longest, self._by_address = 1, False
        for subject, (name, rule) in enumerate(rules.items()):
            forms = [(form, excludes) for term, excludes in rule.terms() for form in with_plurals(term)]
            for term, excludes in forms:
                tokens = tokenize([term])
                if not len(tokens.kinds):
                    raise UsageError(f"subject {name!r} has a term with nothing to match: {term!r}")
                self._by_address |= bool((tokens.kinds >= LINK).any())
                words = self._words([term], tokens)
                # A hashtag alone is matched whole, whichever way its capitals split it.
                if tokens.kinds[0] == HASHTAG and tokens.ends[-1] <= tokens.ends[0]:
                    words = words[:1]
                self._longest = max(self._longest, len(words))
                phrase = words[:1]
                for word in words[1:, None]:
                    phrase = combine(phrase, word)
                meanings[int(phrase[0])].append((subject, excludes))
        self._phrases = Table(np.array(list(meanings), np.uint64))
        self._meanings = list(meanings.values())

    def __call__(self, texts: Sequence[str], tokens: Tokens) -> list[tuple[str, ...]]:
        """The subjects of each text, in the order of the rules."""
        found: dict[int, tuple[int, ...]] = defaultdict(tuple)
        owners = tokens.texts()
        for starts, _, rows in self._matches(texts, tokens):
            for text, row in zip(owners[starts].tolist(), rows.tolist(), strict=True):
                found[text] += (row,)
        subjects: list[tuple[str, ...]] = [()] * len(texts)
        verdicts = {terms: self._subjects(terms) for terms in set(found.values())}
        for text, terms in found.items():
            subjects[text] = verdicts[terms]
        return subjects

    def spans(self, texts: Sequence[str], tokens: Tokens) -> dict[int, dict[str, Spans]]:
        """For each text that has any terms, where each subject's stand."""
        found: dict[int, dict[str, list[tuple[int, int]]]] = defaultdict(dict)
        owners = tokens.texts()
        for firsts, lasts, rows in self._matches(texts, tokens):
            columns = owners[firsts], tokens.starts[firsts], tokens.ends[lasts], rows
            for text, start, end, row in zip(*(column.tolist() for column in columns), strict=True):
                for subject, _ in self._meanings[row]:
                    found[text].setdefault(self._names[subject], []).append((start, end))
        return {text: dict(spans) for text, spans in found.items()}

    def _matches(self, texts: Sequence[str], tokens: Tokens) -> Iterator[tuple[Longs, Longs, Longs]]:
        """For each length of term: the first and last token of each match, and its row of the meanings."""
        owners = tokens.texts()
        words = phrases = self._words(texts, tokens)
        for extra in range(self._longest):
            if extra:
                phrases = combine(phrases[:-1], words[extra:])
            rows = self._phrases.find(phrases)
            starts = np.flatnonzero(rows >= 0)
            starts = starts[owners[starts] == owners[starts + extra]]
            yield starts, starts + extra, rows[starts].astype(np.int64)

    def _subjects(self, terms: Sequence[int]) -> tuple[str, ...]:
        met = {meaning for term in terms for meaning in self._meanings[term]}
        return tuple(self._names[subject] for subject, _ in sorted(met) if (subject, True) not in met)

    def _words(self, texts: Sequence[str], tokens: Tokens) -> Hashes:
        """Hashes that tell apart what the model reads alike: AA and AAA, or two handles, or two links."""
        words: Hashes = np.bitwise_xor(tokens.hashes, tokens.flags & STRETCHED, dtype=np.uint64)
        if self._by_address:
            places = np.flatnonzero(tokens.kinds >= LINK)
            spans = zip(
                *(column[places].tolist() for column in (tokens.texts(), tokens.starts, tokens.ends)),
                strict=True,
            )
            words[places] = Spellings.of(
                [texts[text][start:end].casefold() for text, start, end in spans]
            ).hashes()
        return words
