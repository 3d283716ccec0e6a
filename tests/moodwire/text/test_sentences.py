import random

import pytest

from moodwire.text.sentences import sentence_spans, without_code


@pytest.mark.parametrize(
    "marked",
    [
        "Not at all, I love it. |It ships with two filters.",
        "Really?! |Yes... |Well... maybe not.",
        "Ask Dr. Lee or J. R. Smith, e.g. by mail. |So did I. |They know.",
        "It takes cables, plugs, etc. and more. |Bring tape etc. |Then start.",
        "Made in the U.S. by Acme Inc. in 2020. |It is 20 cm. |It weighs 2.5 kg.",
        "Take No. 5 instead. |No. |5 is too small.",
        "Version 1.2.3 costs $4.99. |See https://a.example/b.Html?x=1. |Or app.conf.",
        "Steps:\n|1. Open it\n|2. Shut it\n|- cheap\n|- loud\n|a) first",
        "A line that is\nwrapped goes on.\n\n|a new paragraph does not",
        "Call `a. B! c` first. |Then:\n|```\nsize = 1. Y\n\nz()\n```\n|Done.",
        "Use System.Console or java.util.List here.",
        "It lets water in it.|Overall, fine.",
        'He said "Stop." |She said "why?" and left.',
        "Great! :) |Thanks. 👍",
        "no caps here . |very bad quality .",
        "质量很好，我很喜欢。|物流太慢了！|“真的吗？”|好!|长3.5米",
    ],
)
def test_sentences_end_at_the_bars(marked):
    text = marked.replace("|", "")
    found = [text[start:end] for start, end in sentence_spans(text)]
    assert found == [sentence.strip() for sentence in marked.split("|")]


def test_spans_are_ordered_trimmed_and_lose_nothing():
    pieces = [*'..!?`\n\n  。)"好😀', "```", "Dr", "word", "Word", "1", "e.g", "\r\n", "\u3000"]
    chance = random.Random(0)
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randrange(14)))
        spans = sentence_spans(text)
        edges = [edge for span in spans for edge in span]
        sentences = [text[start:end] for start, end in spans]
        assert edges == sorted(edges)
        assert all(sentence and sentence == sentence.strip() for sentence in sentences)
        assert "".join("".join(sentences).split()) == "".join(text.split())
        assert len(without_code(text)) == len(text)
