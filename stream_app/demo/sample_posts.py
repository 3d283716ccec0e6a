"""Generated posts, from a community whose mood drifts. They are unlabelled: the model judges each one."""

import math
from random import Random
from typing import Any

# For each matter: what people speak of, and how they speak of it when pleased, informing and upset.
_MATTERS = (
    (
        ("the new phone", "this laptop", "the camera update", "my tablet", "the new app", "this watch"),
        (
            "{} is brilliant, the battery lasts all day",
            "honestly in love with {}, the screen is gorgeous",
            "wow, {} is so much faster than I expected",
            "thank you to whoever designed {}, it just works",
        ),
        (
            "{} goes on sale on Friday in three colours",
            "does anyone know if {} works with the old charger?",
            "setting up {} this afternoon",
        ),
        (
            "{} keeps crashing and the battery is terrible",
            "so disappointed with {}, it broke after a week",
            "{} is not good at all, I want a refund",
            "I hate how slow {} has become",
        ),
    ),
    (
        ("the match", "the cup final", "the second half", "this season", "the derby", "the game"),
        (
            "what a win! {} was amazing",
            "so proud of the team, {} was sooo good",
            "best goal I have ever seen, {} had everything",
        ),
        (
            "the coach will talk about {} on Saturday",
            "watching the replay of {} with my brother",
            "which channel is showing {} tomorrow?",
        ),
        (
            "{} was a disgrace, worst referee in the league",
            "gutted. {} broke my heart",
            "our defence in {} was awful, I'm scared we will go down",
        ),
    ),
    (
        ("the new album", "the concert", "the film", "the last episode", "the festival", "the tour"),
        (
            "{} was beautiful, I can't stop smiling",
            "can't believe how good {} is, what a surprise",
            "so excited about {}, my favourite of the year",
        ),
        (
            "there is an interview about {} on the radio tonight",
            "details of {} will be announced in March",
            "reading a review of {} on the train",
        ),
        (
            "{} was boring and far too long",
            "what a waste of money {} turned out to be",
            "really sad about {}, they used to be great",
        ),
    ),
    (
        ("the pizza", "the coffee", "the breakfast", "the noodle soup", "the burger", "the cake"),
        (
            "{} at the corner place is delicious, lovely staff too",
            "treated myself to {} and it was perfect",
            "{} made my morning, highly recommend it",
        ),
        ("ordered {} for lunch", "the cafe serves {} until eleven", "is {} on the menu on Sundays?"),
        (
            "{} was cold and the waiter was rude",
            "found a hair in {}, disgusting",
            "waited an hour for {} and it tasted horrible",
        ),
    ),
    (
        ("the flight", "the night train", "the hotel", "the ferry", "the airport bus"),
        ("{} was wonderful, thanks to the kind crew", "{} was clean, cheap and comfortable. happy days"),
        ("booked {} for next Monday", "checking the times for {} in October"),
        ("{} was cancelled again, I am furious", "{} was a nightmare and nobody even said sorry"),
    ),
)
_OPENINGS = ("", "", "", "", "ok so ", "update: ", "@sam ", "well, ")
_ENDINGS = (
    ("", "!", " :)", " 😍", " 🎉", " #happy"),
    ("", "", "", " #news"),
    ("", "!!", " :(", " 😡", " #fail"),
)


def sample_post(draw: Random, seconds: float) -> dict[str, Any]:
    """A post at that second. Each matter has its own tides of attention and of mood."""
    attention = [1.2 + math.sin(seconds / 7 + 2 * place) for place in range(len(_MATTERS))]
    [matter] = draw.choices(range(len(_MATTERS)), attention)
    tide = 0.3 * math.sin(seconds / 5 + matter / 2)
    [mood] = draw.choices(range(3), [0.4 + tide, 0.25, 0.35 - tide])
    things, *phrases = _MATTERS[matter]
    text = draw.choice(_OPENINGS) + draw.choice(phrases[mood]).format(draw.choice(things))
    return {"id": f"{draw.getrandbits(64):x}", "text": text + draw.choice(_ENDINGS[mood])}
