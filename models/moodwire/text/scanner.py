"""Finds where each token begins and ends among folded letters, and what kind it is.

Every text ends in a space, which stops each of these loops, so none of them tests a bound.
"""

import numpy as np

from moodwire.numerics.kernels import Bytes, CodePoints, Ints, inline, kernel
from moodwire.text.alphabet import CAPITAL, DIGIT, IDEOGRAPH, LETTER, MARK, PICTURE, SIGN, SPACE

# The kinds of token. Those up to EMOTICON say something. A hashtag is followed by the words it is made of.
WORD, CHARACTER, EMOJI, EMOTICON, HASHTAG, NUMBER, PUNCTUATION, LINK, HANDLE = range(9)


def _packed(words: str) -> tuple[int, ...]:
    return tuple(int.from_bytes(word.encode()) for word in words.split())


# "It's" is one word, as "its" is. After any other stem, "'s" is a token of its own.
_CONTRACTED = _packed("he here how it let she that there what where who")
_DOMAINS = _packed("com edu gov io ly net org")
_WWW, _USER = _packed("www u")
_EYES, _NOSES, _MOUTHS, _BRACKETS = (
    _packed(": ; ="),
    _packed("- ^ '"),
    _packed(r"d p o s 3 / \ | * $ @"),
    _packed("( ) [ ]"),
)
_FACES = _packed("^_^ ^-^ ^.^ -_- -.- >.< >_< ;_; ._. </3 \\o/")
_HEART, _SMILING_EYES = _packed("<3 ^^")
_FLAG_LETTERS = 0x1F1E6, 0x1F1FF


@kernel
def scan(letter_bounds: Ints, codes: CodePoints, sorts: Bytes) -> tuple[Ints, Bytes, Ints, Ints]:
    """The bounds of each text's tokens, and each token's kind, first letter and end."""
    bounds = np.zeros(len(letter_bounds), np.int32)
    kinds, starts, ends = (
        np.empty(len(codes), np.uint8),
        np.empty(len(codes), np.int32),
        np.empty(len(codes), np.int32),
    )
    count = 0
    for text in range(len(letter_bounds) - 1):
        at = hashtag_end = no_link_until = int(letter_bounds[text])
        while at < letter_bounds[text + 1]:
            sort = sorts[at]
            if sort == SPACE:
                at += 1
                continue
            kind, end = WORD, at + 1
            if at < hashtag_end:
                if sort > MARK:
                    at += 1
                    continue
                end = _part_end(sorts, at)
            elif sort <= DIGIT:
                while sorts[np.uint64(end)] <= MARK:
                    end += 1
                if sorts[end] == SIGN and at >= no_link_until:
                    no_link_until, is_link = _address_end(codes, sorts, at, end)
                    if is_link:
                        kind, end = LINK, no_link_until
                if kind == WORD and (sorts[end] == SIGN or sort == DIGIT):
                    kind, end = _word(codes, sorts, at, end)
            elif sort == IDEOGRAPH:
                kind = CHARACTER
                while sorts[end] == MARK:
                    end += 1
            elif sort == PICTURE:
                kind = EMOJI
                if (
                    _FLAG_LETTERS[0] <= min(codes[at], codes[end])
                    and max(codes[at], codes[end]) <= _FLAG_LETTERS[1]
                ):
                    end += 1
            else:
                kind, end = _sign(codes, sorts, at)
            kinds[count], starts[count], ends[count] = kind, at, end
            count += 1
            if kind == HASHTAG:
                hashtag_end, end = end, at + 1
            at = end + (sorts[end] == SPACE)
        bounds[text + 1] = count
    return bounds, kinds[:count], starts[:count], ends[:count]


@inline
def _pack(codes: CodePoints, start: int, end: int) -> int:
    """A few ASCII letters as one number, to compare with those of `_packed`."""
    number = 0
    for at in range(start, min(end, start + 7, len(codes))):
        number = number << 8 | min(codes[at], 255)
    return number


@inline
def _run_end(sorts: Bytes, at: int) -> int:
    while sorts[at] <= MARK:
        at += 1
    return at


@inline
def _part_end(sorts: Bytes, start: int) -> int:
    """The end of a hashtag's next word, as capitals and digits show it: #WorstEver, #NYCMarathon, #top10."""
    end = start + 1
    while sorts[end] <= MARK and (sorts[end] == DIGIT) == (sorts[start] == DIGIT):
        if sorts[end] == CAPITAL and (sorts[end - 1] == LETTER or sorts[end + 1] == LETTER):
            break
        end += 1
    return end


@inline
def _word(codes: CodePoints, sorts: Bytes, start: int, end: int) -> tuple[int, int]:
    """Carry a word on over the signs that belong in it: 1,000.5 and isn't and f**k and u/name."""
    digits = start
    while sorts[digits] == DIGIT:
        digits += 1
    if digits == end:
        while codes[end] in (ord("."), ord(","), ord(":")) and sorts[end + 1] == DIGIT:
            end = _run_end(sorts, end + 1)
        return NUMBER, end
    if codes[end] == ord("/") and _pack(codes, start, end) == _USER and sorts[end + 1] <= DIGIT:
        return HANDLE, _name_end(codes, sorts, end + 1)
    while True:
        after = end + (codes[end] == ord("'"))
        while codes[after] == ord("*") and after < end + 3:
            after += 1
        if after == end or sorts[after] > CAPITAL:
            return WORD, end
        if (
            codes[after] == ord("s")
            and sorts[after + 1] > MARK
            and _pack(codes, start, end) not in _CONTRACTED
        ):
            return WORD, end
        end = _run_end(sorts, after)


@inline
def _name_end(codes: CodePoints, sorts: Bytes, end: int) -> int:
    """The end of a handle, with its server if it has one: @ada_l.example.social, @ada@example.social."""
    while (
        sorts[end] <= MARK
        or codes[end] == ord("_")
        or (codes[end] in (ord("."), ord("@"), ord("-")) and sorts[end + 1] in (LETTER, DIGIT))
    ):
        end += 1
    return end


@inline
def _address_end(codes: CodePoints, sorts: Bytes, start: int, end: int) -> tuple[int, bool]:
    """Whether a link or an email address begins with this word, and how far that had to look."""
    is_link = codes[end] == ord(":") and codes[end + 1] == ord("/") and codes[end + 2] == ord("/")
    if not is_link:
        is_www = _pack(codes, start, end) == _WWW
        is_email, suffix = False, 0
        while codes[end] in (ord("."), ord("-"), ord("_"), ord("@")) and sorts[end + 1] <= DIGIT:
            is_email |= codes[end] == ord("@")
            suffix = end + 1 if codes[end] == ord(".") and sorts[end + 1] != DIGIT else 0
            end = _run_end(sorts, end + 1)
        has_path = codes[end] == ord("/") and 2 <= end - suffix <= 3
        is_link = suffix > 0 and (is_www or is_email or has_path or _pack(codes, suffix, end) in _DOMAINS)
    if is_link:
        while sorts[end] <= MARK or (
            sorts[end] == SIGN and codes[end] not in (ord('"'), ord("<"), ord(">"), ord(","))
        ):
            end += 1
        while codes[end - 1] in (ord("."), ord("!"), ord("?"), ord(")"), ord(":"), ord(";")):
            end -= 1
    return end, is_link


@inline
def _sign(codes: CodePoints, sorts: Bytes, start: int) -> tuple[int, int]:
    """The token that begins with a sign: a handle, a hashtag, an emoticon, or a run of that sign."""
    code, end = codes[start], start + 1
    if code == ord("@") and (sorts[end] <= DIGIT or codes[end] == ord("_")):
        return HANDLE, _name_end(codes, sorts, end)
    if code == ord("#") and sorts[end] <= CAPITAL:
        while sorts[end] <= MARK or codes[end] == ord("_"):
            end += 1
        return HASHTAG, end
    if code == ord("'") and codes[end] == ord("s") and sorts[end + 1] > MARK:
        return PUNCTUATION, end + 1
    emoticon_end = 0 if sorts[end] == SPACE else _emoticon_end(codes, sorts, start)
    if emoticon_end:
        return EMOTICON, emoticon_end
    while codes[end] == code:
        end += 1
    return PUNCTUATION, end


@inline
def _emoticon_end(codes: CodePoints, sorts: Bytes, start: int) -> int:
    """Where an emoticon that begins here ends, or 0."""
    if _pack(codes, start, start + 3) in _FACES:
        return start + 3
    end = start + 1
    if codes[start] in _EYES:
        end += codes[end] in _NOSES
        if codes[end] not in _BRACKETS and codes[end] not in _MOUTHS:
            return 0
    elif codes[start] in _BRACKETS:
        # Backwards, as in "(:", only where it stands alone, since "(see above): so" is no face.
        if codes[end] != ord(":") or sorts[start - 1] != SPACE:
            return 0
    elif _pack(codes, start, start + 2) not in (_HEART, _SMILING_EYES):
        return 0
    mouth = codes[end]
    while codes[end] == mouth:
        end += 1
    # A word or number that follows makes it ordinary text: ":done", "=(a + b)", "<30". Only ":)" is sure.
    return end if sorts[end] > MARK or mouth == ord(")") else 0
