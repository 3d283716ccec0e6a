"""Where sentences start and end, in text as people type it.

A pattern finds each place where a sentence might end, and a few rules turn down the stops that
belong to an abbreviation, an initial or a list's number. Stops inside numbers, links and file names
have no space after them, so they never come up.
"""

import re

_CODE = r"`(?:``[^`]*(?:``?[^`]+)*+```|[^`\n]+`)"
_CLOSERS = "\"'”’)\\]」』）》"
_SMILEY = r"\ ?(?:[:;]-?[()DP](?!\w)|[\u2600-\u27bf\U0001f300-\U0001faff\ufe0f\u200d])"
_CANDIDATE = re.compile(
    rf"""(?=[`.!?…。！？\n])(?:
        (?P<code>{_CODE})
      | (?P<stop>[.!?…。！？]++)[{_CLOSERS}]*+(?:{_SMILEY})*+(?P<space>\s*+)
      | \n\s*+
    )""",
    re.VERBOSE,
)
_CODE_SPAN = re.compile(_CODE)
_LIST_ITEM = re.compile(r"(?:[-*•]|\d{1,2}[.)]|[a-z][.)])\s")
_LIST_NUMBER = re.compile(r"\s*(?:\d{1,2}|[a-z])")
_GLUED_WORD = re.compile(r"(?:[A-Z][a-z']+|I|I'[a-z]+),? ")
_WORDS = re.compile(r"\w\w|[\u3040-\u9fff]")
_UNSPACED = re.compile(r"[\u3040-\u9fff]")

_NEVER_LAST = re.compile(r"mrs?|ms|dr|prof|st|mt|vs|e\.?g|i\.?e|cf|viz|approx|incl|excl|esp|resp")
_SOMETIMES_LAST = re.compile(
    r"etc|inc|ltd|co|corp|jr|sr|al|fig|vol|ch|pp|ver|dept|est|min|max|sec|hrs?|oz|lbs?|ft|sq|cm|mm|kg|pcs|qty"
    r"|jan|feb|apr|jun|jul|aug|sept?|oct|nov|dec|(?:[a-z]{1,2}\.)+[a-z]"
)
_LONGEST_WORD = 24


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return each sentence's start and end in code points, without the spaces around it.

    >>> text = "Dr. Lee paid $3.50, i.e. not much. 很好。Thanks! :)"
    >>> [text[start:end] for start, end in sentence_spans(text)]
    ['Dr. Lee paid $3.50, i.e. not much.', '很好。', 'Thanks! :)']
    """
    cuts = [0]
    for match in _CANDIDATE.finditer(text):
        if match.end() < len(text) and _ends_sentence(text, match, cuts[-1]):
            cuts.append(match.end())
    spans: list[tuple[int, int]] = []
    for start, cut in zip(cuts, [*cuts[1:], len(text)], strict=True):
        piece = text[start:cut].lstrip()
        end = cut - len(piece) + len(piece.rstrip())
        if not piece:
            continue
        if spans and not _WORDS.search(piece):
            # A stray mark belongs to the sentence before it.
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((cut - len(piece), end))
    return spans


def without_code(text: str) -> str:
    """Blank out whatever stands in backticks, and keep every other character in its place.

    >>> without_code("Call `kill` twice")
    'Call        twice'
    """
    return _CODE_SPAN.sub(lambda code: " " * len(code[0]), text) if "`" in text else text


def _ends_sentence(text: str, match: re.Match[str], start: int) -> bool:
    if match["code"]:
        return False
    stop, after = match["stop"], match.end()
    following = text[after]
    if "\n" in match[0]:
        # One line end before a small letter is a wrapped line, unless a list goes on.
        if not following.islower() or match[0].count("\n") > 1 or _LIST_ITEM.match(text, after):
            return True
        if not stop:
            return False
    if stop[-1] in "。！？":
        return True
    before = text[max(start, match.start() - _LONGEST_WORD) : match.start()]
    word = before.rpartition(" ")[2].lstrip("(\"'“[")
    if not match["space"]:
        if _UNSPACED.match(following):
            return stop[-1] in "!?" or bool(_UNSPACED.match(word[-1:]))
        glued = len(word) > 1 and word.isalpha() and word.islower()
        return glued and not _NEVER_LAST.fullmatch(word) and bool(_GLUED_WORD.match(text, after))
    if stop != ".":
        trails_off = stop[-1] in ".…" or match.end("stop") < match.start("space")
        return not (trails_off and following.islower())
    return _is_full_stop(before, word, following)


def _is_full_stop(before: str, word: str, following: str) -> bool:
    """Whether a dot between ``word`` and a space ends the sentence that ends with ``before``."""
    folded = word.lower()
    if _NEVER_LAST.fullmatch(folded):
        return False
    if _SOMETIMES_LAST.fullmatch(folded):
        return following.isupper()
    if folded == "no":
        return before == word or not following.isdigit()
    is_initial = len(word) == 1 and word.isupper() and word != "I"
    return not (is_initial or _LIST_NUMBER.fullmatch(before))
