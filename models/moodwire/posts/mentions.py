"""Where a post names each of its subjects."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice

Spans = Sequence[tuple[int, int]]
"""The start and end of each mention of one subject, in code points."""

# Later subjects take the whole post's sentiment, and later mentions are not read. That bounds a post's time.
MOST_SUBJECTS, _MOST_MENTIONS, _MOST_MATCHES = 100, 10, 200
# A shorter name is too often a part of another word, and "as" is not the plural of "a".
SHORTEST_TO_EXTEND = 3

# The scripts that are left out put no space between a name and the next word.
_within_a_word = re.compile(r"(?<={0}){0}".format(r"[^\W_\u0e00-\u0eff\u2e80-\U0003ffff]")).match
_opening_handles = re.compile(r"\W{0,3}(@\w+\W{0,3}?)+").match


def mentions_of(
    text: str, subjects: Sequence[str], by_rules: Mapping[str, Spans] | None = None
) -> list[Spans]:
    """For each subject, where its name or one of its rule's terms stands.

    >>> mentions_of("Love the batteries, @AcmeHelp", ["battery", "Acme", "price"])
    [[(9, 18)], [(20, 29)], []]

    A post that is only addressed to its one subject is about it as a whole, so that is no mention.

    >>> mentions_of("@AcmeHelp my order is late", ["Acme"])
    [[]]
    """
    found: list[Spans] = []
    for subject in subjects[:MOST_SUBJECTS]:
        spans = (match.span() for match in islice(_pattern(subject).finditer(text), _MOST_MATCHES))
        named = (
            span for span in spans if not (_within_a_word(text, span[0]) or _within_a_word(text, span[1]))
        )
        found.append(sorted({*named, *(by_rules or {}).get(subject, ())})[:_MOST_MENTIONS])
    if len(found) == 1 and found[0] and (opening := _opening_handles(text)):
        found = [[] if found[0][-1][1] <= opening.end() else found[0]]
    return found + [[]] * (len(subjects) - len(found))


def with_plurals(term: str) -> list[str]:
    """A term, and what its regular plural would be in English.

    >>> with_plurals("spare battery"), with_plurals("box"), with_plurals("HP")
    (['spare battery', 'spare batterys', 'spare batteries'], ['box', 'boxs', 'boxes'], ['HP'])
    """
    last = term.rpartition(" ")[2]
    if len(last) < SHORTEST_TO_EXTEND or not (
        last[0].isalnum() and last[-1].isascii() and last[-1].isalpha()
    ):
        return [term]
    if re.search("[^aeiou]y$", last, re.IGNORECASE):
        return [term, f"{term}s", f"{term[:-1]}ies"]
    return [
        term,
        f"{term}s",
        *([f"{term}es"] if last.lower().endswith(("s", "x", "z", "ch", "sh", "o")) else []),
    ]


@lru_cache(maxsize=4096)
def _pattern(subject: str) -> re.Pattern[str]:
    """The name, or a handle or a hashtag with it. Testing for whole words here would compile slowly."""
    if not (name := " ".join(subject.split())):
        return re.compile("(?!)")
    forms = "|".join(r"\s+".join(map(re.escape, form.split())) for form in with_plurals(name)[::-1])
    joined = re.escape(name.replace(" ", ""))
    tagged = rf"[@#](?:{joined}\w*|\w{{1,30}}{joined}\b)|" if len(name) >= SHORTEST_TO_EXTEND else ""
    return re.compile(f"{tagged}{forms}", re.IGNORECASE)
