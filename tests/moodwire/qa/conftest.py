import random

import pytest

from moodwire.qa.model import QAModel

WORDS = {"positive": ["zorp", "blim"], "negative": ["krag", "snud"], "neutral": ["metal", "round"]}


@pytest.fixture(scope="session")
def starter():
    return QAModel.starter()


@pytest.fixture(scope="session")
def fast():
    return QAModel.named("fast")


@pytest.fixture(scope="session", params=["fast", "starter"])
def built_in(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def invented():
    """Makes labels in invented words, which no lexicon knows, with only the named fields."""

    def make(count, *fields, seed=0):
        chance, labels = random.Random(seed), []
        for number in range(count):
            answer, sentences, keywords = "", [], []
            for sentiment in chance.choices(list(WORDS), k=chance.randint(1, 3)):
                start, thing = len(answer), chance.choice(["lid", "power cord", "strap"])
                answer += f"The {thing} is {chance.choice(WORDS[sentiment])}. "
                sentences.append({"start": start, "end": len(answer) - 1, "sentiment": sentiment})
                keywords.append({"start": start + 4, "end": start + 4 + len(thing)})
            sides = {sentence["sentiment"] for sentence in sentences} - {"neutral"}
            overall = "mixed" if len(sides) > 1 else min(sides, default="neutral")
            given = {"sentiment": overall, "sentences": sentences, "keywords": keywords}
            label = {"id": f"{seed}-{number}", "question": "Is it good?", "answer": answer}
            labels.append(label | {field: given[field] for field in fields})
        return labels

    return make
