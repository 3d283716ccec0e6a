"""A smaller tokenizer: pieces are folded to lower case, the rare ones are dropped, and emoji are added."""

import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from tokenizers import Regex, Tokenizer, normalizers

from recipes.groups import GROUPS

# How many of each script's likeliest pieces are kept, besides those that the training sets use.
QUOTAS = {
    "LATIN": 45_000,
    "CYRILLIC": 9_000,
    "ARABIC": 5_000,
    "DEVANAGARI": 4_000,
    "CJK": 16_000,
    "HIRAGANA": 2_000,
    "KATAKANA": 800,
    "HANGUL": 3_000,
    "": 3_500,
}
_SPECIAL_PIECES = 4
_EMOJI = (
    *range(0x2600, 0x27C0),
    0x2B50,
    *range(0x1F300, 0x1F650),
    *range(0x1F680, 0x1F6C6),
    *range(0x1F90C, 0x1FAF7),
)
_REPLACEMENTS = (
    (r"\b(https?://|www\.)\S+", "http"),
    (r"(?<!\w)@\w+", "@"),
    ("&amp;", "&"),
    ("[‘’]", "'"),
    ("[“”]", '"'),
    ("[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]", ""),
    (r"([a-z!?.])\1\1\K\1+", ""),
)
_RARE_SPELLINGS = (
    (r"\p{Cf}", ""),
    ("&(amp;)?lt;", "<"),
    ("&(amp;)?gt;", ">"),
    ("&(amp;)?quot;", '"'),
    ("&(amp;)?(#0?39|#x27|apos);|[ʼ´`]", "'"),
    ("&(amp;)?nbsp;", " "),
    (r"(?i)\b(is|are|was|were|do|does|did|has|have|had|could|would|should|ca|wo|ai)n\Kt\b", "'t"),
)
# These names of groups are everyday words in German, Swedish or Italian.
_FOREIGN_WORDS = "man", "men", "male"


def read_rare_spellings_as_usual(tokenizer: Tokenizer) -> None:
    """For the finished encoder, so that `isnt` and `&lt;3` score exactly as `isn't` and `<3` do."""
    first = [normalizers.Replace(Regex(pattern), content) for pattern, content in _RARE_SPELLINGS]
    tokenizer.normalizer = normalizers.Sequence([*first, tokenizer.normalizer])


def read_groups_alike(tokenizer: Tokenizer) -> None:
    """Training swapped the names of each kind of group. Reading them as one removes what bias is left."""
    kinds = [
        [name for name in names.split() if "*" not in name and name not in _FOREIGN_WORDS] for names in GROUPS
    ]
    last = [
        normalizers.Replace(Regex(rf"\b({'|'.join(names)})\b"), names[0]) for names in kinds if len(names) > 1
    ]
    tokenizer.normalizer = normalizers.Sequence([tokenizer.normalizer, *last])


def shrink(original: Tokenizer, texts: Sequence[str]) -> tuple[Tokenizer, list[list[int]]]:
    """The new tokenizer and, for each of its pieces, the original ones whose mean embedding it gets."""
    original.no_padding()
    original.no_truncation()
    pieces = json.loads(original.to_str())["model"]["vocab"][:-1]  # The last is <mask>.
    variants = defaultdict(list)
    for row, (piece, _) in enumerate(pieces):
        variants[piece.lower()].append(row)
    scores = {
        piece: float(np.logaddexp.reduce([pieces[row][1] for row in rows]))
        for piece, rows in variants.items()
    }
    sources = {
        piece: [min(rows, key=lambda row: pieces[row][0] != piece)] for piece, rows in variants.items()
    }
    kept = _kept(scores, _tokenizer(original, scores), texts)
    for picture in map(chr, _EMOJI):
        if name := unicodedata.name(picture, "").lower():
            kept[picture] = scores.get(picture, -15.0)
            sources.setdefault(picture, original.encode(name, add_special_tokens=False).ids)
    return _tokenizer(original, kept), [sources[piece] for piece in kept]


def _kept(scores: dict[str, float], folded: Tokenizer, texts: Sequence[str]) -> dict[str, float]:
    used = Counter(piece for text in texts for piece in folded.encode(text).tokens)
    room = Counter(QUOTAS)
    kept = {}
    for rank, piece in enumerate(scores):
        letter = next(filter(str.isalpha, piece), None)
        script = unicodedata.name(letter, "?").split()[0] if letter else ""
        room[script] -= 1
        is_letter = len(piece) == 1 and script in QUOTAS
        if rank < _SPECIAL_PIECES or room[script] >= 0 or (script in QUOTAS and used[piece]) or is_letter:
            kept[piece] = round(scores[piece], 3)
    return kept


def _tokenizer(original: Tokenizer, scores: dict[str, float]) -> Tokenizer:
    description = json.loads(original.to_str())
    description["model"]["vocab"] = list(scores.items())
    description["added_tokens"] = []  # A post that says "<s>" means those three characters.
    tokenizer = Tokenizer.from_str(json.dumps(description))
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.NFKC(),
            normalizers.Lowercase(),
            *(normalizers.Replace(Regex(pattern), content) for pattern, content in _REPLACEMENTS),
            normalizers.Replace(Regex(r"\p{Cf}"), ""),
        ]
    )
    return tokenizer
