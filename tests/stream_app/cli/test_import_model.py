import json

import numpy as np
import pytest
import safetensors.numpy
from click.testing import CliRunner
from tokenizers import pre_tokenizers

from moodwire import MoodwireError, PostModel
from moodwire.encoder.importing import PretrainedClassifier
from stream_app.cli.import_model import command
from tests.tiny_transformers import forward, tiny_classifier, tiny_tokenizer

TEXT = "The parcel came late"
NAMED = {"0": "NEGATIVE", "1": "Neutral", "2": "pos"}


def checkpoint(folder, family="bert", labels=NAMED, **more):
    """A folder as transformers saves it, with the tokenizer in its oldest form. Gives the weights."""
    folder.mkdir(exist_ok=True)
    weights, config = tiny_classifier(family, len(labels))
    (folder / "config.json").write_text(json.dumps(config | {"id2label": labels} | more))
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    if family == "bert":
        words = tiny_tokenizer().get_vocab()
        (folder / "vocab.txt").write_text("\n".join(sorted(words, key=words.get)))
    else:
        letters = sorted(each for each in pre_tokenizers.ByteLevel.alphabet() if each.isascii())
        words = ["<s>", "<pad>", "</s>", "Ġ", "he", *letters]
        (folder / "vocab.json").write_text(json.dumps({word: id for id, word in enumerate(words)}))
        (folder / "merges.txt").write_text("#version: 0.2\nh e\n")
    return weights


def imported(folder, *options):
    CliRunner().invoke(command, [str(folder), "--out", str(folder / "out"), *options], catch_exceptions=False)
    return PostModel.load(folder / "out")


def polarity(model):
    return list(model.score(TEXT).polarity.values())


def test_a_roberta_with_only_its_words_and_merges(tmp_path):
    weights = checkpoint(tmp_path, "roberta")
    words = json.loads((tmp_path / "vocab.json").read_text())
    ids = [words[piece] for piece in ["<s>", "T", "he", *"ĠparcelĠcameĠlate", "</s>"]]
    assert polarity(imported(tmp_path)) == pytest.approx(forward(weights, "roberta", ids)[1], abs=0.03)


def test_stars_add_up_as_the_label_map_says(tmp_path):
    weights = checkpoint(tmp_path, labels={str(place): str(place + 1) for place in range(5)})
    model = imported(tmp_path, "--label-map", "1=negative,2=negative,3=neutral,4=positive,5=positive")
    stars = forward(weights, "bert", tiny_tokenizer().encode(TEXT).ids)[1]
    assert polarity(model) == pytest.approx(np.add.reduceat(stars, [0, 2, 3]), abs=0.03)


def test_shards_of_bfloat16_and_a_card_that_lists_languages(tmp_path):
    weights = checkpoint(tmp_path)
    expected = polarity(imported(tmp_path))
    (tmp_path / "model.safetensors").unlink()
    shard_of = {name: f"part-{place % 2}.safetensors" for place, name in enumerate(weights)}
    for shard in set(shard_of.values()):
        halves = {
            n: (w.view(np.uint32) >> 16).astype("<u2") for n, w in weights.items() if shard_of[n] == shard
        }
        content = safetensors.numpy.save(halves)
        end = 8 + int.from_bytes(content[:8], "little")
        header = content[8:end].replace(b'"U16"', b'"BF16"')
        (tmp_path / shard).write_bytes(len(header).to_bytes(8, "little") + header + content[end:])
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
    (tmp_path / "README.md").write_text("---\nlanguage: [en, de, multilingual]\n---\nA card.")
    model = imported(tmp_path)
    assert polarity(model) == pytest.approx(expected, abs=0.03)
    assert model.encoder.languages == ("en", "de")
    assert imported(tmp_path, "--languages", "FR, it").encoder.languages == ("fr", "it")


@pytest.mark.parametrize(
    ("config", "files", "cause"),
    [
        ({"id2label": None}, {}, "as in --label-map LABEL_0=negative,LABEL_1=positive"),
        ({"model_type": "gpt2"}, {}, "type is gpt2, not one of bert"),
        ({"architectures": ["BertForMaskedLM"]}, {}, "not a classifier"),
        ({"problem_type": "multi_label_classification"}, {}, "does not choose one"),
        ({"tokenizer_class": "BertweetTokenizer"}, {}, "without its code"),
        ({"num_hidden_layers": 3}, {}, "no weights named encoder.layer.2"),
        ({}, {"model.safetensors": None, "pytorch_model.bin": "x"}, "pytorch_model.bin is never read"),
        ({}, {"model.safetensors": "version https://git-lfs"}, "Git LFS pointer"),
        ({}, {"tokenizer.json": "{"}, "tokenizer of .* is damaged"),
        ({}, {"config.json": None}, "no config.json"),
        ({}, {"config.json": "[1]"}, "not a JSON object"),
    ],
)
def test_what_cannot_be_imported_is_refused_with_its_cause(tmp_path, config, files, cause):
    checkpoint(tmp_path, **config)
    for name, content in files.items():
        (tmp_path / name).write_text(content) if content else (tmp_path / name).unlink()
    with pytest.raises(MoodwireError, match=cause):
        PretrainedClassifier(str(tmp_path)).encoder({}, ["en"])


def test_an_imported_model_is_published_and_served_and_its_code_never_runs(tmp_path, kafka):
    source, out = tmp_path / "source", tmp_path / "out"
    checkpoint(source, labels={"0": "LABEL_0", "1": "LABEL_1"}, auto_map={"AutoConfig": "own.Config"})
    (source / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    done = kafka.cli("models", "import", source, "--out", out, "--label-map", "LABEL_0=positive,1=negative")
    assert done.returncode == 0, done.stderr
    assert "no neutral class" in done.stderr
    assert not (tmp_path / "ran").exists()
    assert kafka.cli("models", "publish", out).returncode == 0
    kafka.produce("posts", [{"id": "p1", "text": TEXT}])
    kafka.worker("posts")
    result, score = kafka.latest("post-sentiment", 1)["p1"], PostModel.load(out).score(TEXT)
    assert (result["model"], result["polarity"]) == (score.model, score.polarity)
