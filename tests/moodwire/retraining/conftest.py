from itertools import product

import pytest

from moodwire.posts.model import PostModel

THINGS = "phone car show song game film book cake shop app bike hat job trip room desk lamp pen cup bag"
OWNERS = "the this my your that her our his"


@pytest.fixture(scope="session")
def starter():
    return PostModel.starter()


@pytest.fixture(scope="session")
def fast():
    return PostModel.named("fast")


@pytest.fixture(scope="session")
def labelled():
    """160 labels for each phrase, such as `labelled("sentiment", {"is zorp": "positive"})`."""

    def labels(field, names, text="text"):
        return [
            {text: f"{owner} {thing} {phrase}", field: name}
            for owner, thing, (phrase, name) in product(OWNERS.split(), THINGS.split(), names.items())
        ]

    return labels


@pytest.fixture(scope="session")
def slang(labelled):
    return labelled("sentiment", {"is zorp": "positive", "is blarg": "negative", "is on the left": "neutral"})
