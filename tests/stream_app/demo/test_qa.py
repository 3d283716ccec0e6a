from types import SimpleNamespace

import msgspec
from rich.console import Console

from moodwire.qa.model import QAModel
from stream_app.demo.qa import AnswersScene


def test_the_scene_shows_each_pair_that_it_sent_with_its_verdict():
    scene = AnswersScene()
    pairs = [pair for _, pair in scene.traffic(0, 12)]
    results = QAModel.starter().score(pairs)
    scene.see(SimpleNamespace(values=[None, *map(msgspec.json.encode, results)]))
    console = Console(width=120)
    with console.capture() as screen:
        console.print(scene.render())
    for pair, result in zip(pairs, results, strict=True):
        assert f"{result.sentiment:<9}{pair['question']} {pair['answer']}" in screen.get()
    assert "mixed" in scene.summary()
