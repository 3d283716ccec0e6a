"""Counterfactual data substitution (Hall Maudslay et al. 2019): a group's name is swapped for another's.

The public sets mention some groups mostly in abuse, so a model would otherwise learn the name as a verdict.
"""

import random
import re
from functools import cache

COMMON_GROUPS = (
    "gay straight lesbian bisexual queer transgender trans heterosexual homosexual",
    "gays lesbians heterosexuals homosexuals",
    "muslim christian jewish hindu buddhist sikh catholic atheist mormon",
    "muslims christians jews hindus buddhists sikhs catholics atheists mormons",
    "islam christianity judaism hinduism buddhism",
    "black white asian latino hispanic african arab",
    "american mexican chinese indian nigerian russian german french british italian irish iranian israeli "
    "palestinian syrian japanese",
    "americans mexicans indians russians germans arabs africans asians immigrants refugees",
    "man woman",
    "men women",
)
# A name with a star is put in the place of others but never replaced, as it usually means something else.
GROUPS = (
    *(names for names in COMMON_GROUPS if not names.startswith("american ")),
    "american mexican chinese indian nigerian russian german french british italian irish iranian israeli "
    "palestinian syrian japanese turkish polish* somali canadian pakistani brazilian korean spanish greek "
    "ukrainian afghan iraqi egyptian saudi australian swedish romanian",
    "autistic deaf blind dyslexic neurotypical sighted* hearing* disabled*",
    "male female nonbinary elderly teenage young*",
)


def swap_groups(text: str, rng: random.Random, groups: tuple[str, ...] = GROUPS) -> str:
    pattern, alternatives = _compiled(groups)

    def another(match: re.Match[str]) -> str:
        name = rng.choice(alternatives.get(match[0].lower(), [match[0]])).removesuffix("*")
        return name.capitalize() if match[0][0].isupper() else name

    return pattern.sub(another, text)


@cache
def _compiled(groups: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, list[str]]]:
    alternatives = {name: names for names in map(str.split, groups) for name in names if "*" not in name}
    return re.compile(rf"\b({'|'.join(alternatives)})\b", re.IGNORECASE), alternatives
