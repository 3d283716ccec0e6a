"""Reads a Hugging Face text classifier, from a folder or from the hub, as an encoder.

Only JSON, plain text and safetensors are read, so none of the model's code runs and nothing is unpickled.
"""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import orjson
import safetensors
from huggingface_hub.errors import HfHubHTTPError
from numpy.typing import NDArray
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer, processors

from moodwire.encoder.conversion import convert, family_of
from moodwire.encoder.model import Encoder
from moodwire.errors import MoodwireError, UsageError
from moodwire.messages.posts import SENTIMENTS
from moodwire.text.detection import LANGUAGES

_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2"}
_USUAL_LABELS = {
    label: name for name in SENTIMENTS for label in (name, name[:3], f"very {name}", f"very_{name}")
}
# The tokenizers that a list of words, or of words and merges, describes in full.
_WORD_PIECES, _BYTE_PAIRS = ("BertTokenizer", "DistilBertTokenizer"), ("RobertaTokenizer",)


class PretrainedClassifier:
    """The files of a model. Those on the hub are downloaded when they are first wanted."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name, self._revision, self._folder = name, revision, Path(name).expanduser()
        if revision and self._folder.is_dir():
            raise UsageError(f"only a model on the hub has revisions, and {name} is a folder")
        self.config = self._json("config.json")
        if not self.config:
            raise MoodwireError(f"{name} has no config.json, so it is not a Hugging Face model")
        family_of(self.config)

    def encoder(self, label_map: Mapping[str, str], languages: Sequence[str]) -> Encoder:
        """`label_map` gives the sentiment of each class, by its label in lower case or by its number."""
        if unknown := [name for name in languages if name not in LANGUAGES]:
            raise UsageError(f"the language {unknown[0]!r} is not one of {', '.join(LANGUAGES)}")
        sentiments, tokenizer = self._sentiments(label_map), self._tokenizer()
        try:
            return convert(self._weights(), self.config, tokenizer, sentiments, languages)
        except (KeyError, ValueError, TypeError) as error:
            raise MoodwireError(f"the weights of {self.name} do not fit its config.json ({error})") from error

    def languages(self) -> list[str]:
        """Those that the model's card lists, as far as they can be told apart."""
        path = self._file("README.md")
        try:
            card = huggingface_hub.metadata_load(path) if path else None
        except Exception:  # A card is free text, and may hold anything.
            return []
        listed = (card or {}).get("language") or []
        return [name for name in (listed if isinstance(listed, list) else [listed]) if name in LANGUAGES]

    def _sentiments(self, label_map: Mapping[str, str]) -> list[str]:
        kinds = ", ".join(self.config.get("architectures") or [])
        if kinds and "SequenceClassification" not in kinds:
            raise MoodwireError(f"{self.name} is a {kinds}, and not a classifier of whole texts")
        # transformers leaves the labels out when they are its defaults.
        given = self.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        labels = [str(given.get(str(number))) for number in range(len(given))]
        if len(labels) < 2 or self.config.get("problem_type") == "multi_label_classification":
            raise MoodwireError(f"{self.name} does not choose one of several classes, as sentiment needs")
        keys = [label.strip().lower() for label in labels]
        if unused := sorted(label_map.keys() - {*keys, *map(str, range(len(keys)))}):
            raise UsageError(f"--label-map names {unused[0]}, and the model's labels are {', '.join(labels)}")
        # Labels such as 1 to 5 are not also the numbers of classes.
        by_number = {} if any(map(str.isdigit, keys)) else label_map
        found = [
            label_map.get(key) or by_number.get(str(number)) or _USUAL_LABELS.get(key, "")
            for number, key in enumerate(keys)
        ]
        if not set(found) <= set(SENTIMENTS):
            steps = np.sign(np.arange(len(labels)) - (len(labels) - 1) / 2).astype(int) + 1
            example = ",".join(f"{label}={SENTIMENTS[at]}" for label, at in zip(labels, steps, strict=True))
            raise UsageError(
                f"the model's labels are {', '.join(labels)}. Say which of negative, neutral and positive "
                f"its card says that each one means, as in --label-map {shlex.quote(example)}"
            )
        return found

    def _tokenizer(self) -> Tokenizer:
        options = self._json("tokenizer_config.json")
        is_bert = self.config["model_type"] in ("bert", "distilbert")
        kind = options.get("tokenizer_class") or self.config.get("tokenizer_class")
        kind = kind.removesuffix("Fast") if kind else (_WORD_PIECES if is_bert else _BYTE_PAIRS)[0]
        try:
            if whole := self._file("tokenizer.json"):
                return Tokenizer.from_file(str(whole))
            if kind in _WORD_PIECES and (words := self._file("vocab.txt")):
                return _word_pieces(words, options)
            words, merges = self._file("vocab.json"), self._file("merges.txt")
            if kind in _BYTE_PAIRS and words and merges:
                return _byte_pairs(words, merges, options)
        except MoodwireError:
            raise
        except Exception as error:  # The library raises nothing more exact.
            raise MoodwireError(f"the tokenizer of {self.name} is damaged ({error})") from error
        raise MoodwireError(
            f"{self.name} has no tokenizer that can be read without its code: it needs tokenizer.json, or "
            "BERT's vocab.txt, or RoBERTa's vocab.json and merges.txt"
        )

    def _weights(self) -> dict[str, NDArray[Any]]:
        paths = [self._file("model.safetensors")]
        if not paths[0]:
            shards = self._json("model.safetensors.index.json").get("weight_map", {})
            paths = [self._file(Path(name).name) for name in sorted(set(shards.values()))]
        if not paths or not all(paths):
            raise MoodwireError(
                f"{self.name} has no model.safetensors, or lacks a part of it. pytorch_model.bin is never "
                "read, since it can run code. If you trust it, save it again with transformers"
            )
        weights = {}
        for path in filter(None, paths):
            try:
                tensors = safetensors.deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
            except safetensors.SafetensorError as error:
                raise MoodwireError(f"{path} is damaged, or only a Git LFS pointer ({error})") from error
            for name, tensor in tensors:
                if tensor["dtype"] == "BF16":  # NumPy lacks this type, which is the top half of a float32.
                    bits = np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16
                    weights[name] = bits.view(np.float32).reshape(tensor["shape"])
                elif kind := _FLOATS.get(tensor["dtype"]):
                    weights[name] = np.frombuffer(tensor["data"], kind).reshape(tensor["shape"])
        return weights

    def _json(self, name: str) -> dict[str, Any]:
        """A file's object, which is empty if there is no such file."""
        try:
            return dict(orjson.loads(path.read_bytes())) if (path := self._file(name)) else {}
        except (ValueError, TypeError) as error:
            raise MoodwireError(f"{name} of {self.name} is not a JSON object ({error})") from error

    def _file(self, name: str) -> Path | None:
        if self._folder.is_dir():
            return path if (path := self._folder / name).is_file() else None
        try:
            return Path(huggingface_hub.hf_hub_download(self.name, name, revision=self._revision))
        except Exception as error:  # The hub's errors and its HTTP client's have no class in common.
            # A mirror's 404 lacks the hub's own error code, and so comes as the cause of another error.
            answers = [each.response for each in (error, error.__cause__) if isinstance(each, HfHubHTTPError)]
            if name != "config.json" and any(answer.status_code == 404 for answer in answers):
                return None
            cause = " ".join(str(error).split())[:300]
            raise MoodwireError(
                f"{self.name} is not a folder, and the hub did not give it: {cause}"
            ) from error


def _word_pieces(words: Path, options: Mapping[str, Any]) -> Tokenizer:
    tokenizer = BertWordPieceTokenizer(
        str(words),
        lowercase=options.get("do_lower_case", True),
        strip_accents=options.get("strip_accents"),
        handle_chinese_chars=options.get("tokenize_chinese_chars", True),
    )
    return Tokenizer.from_str(tokenizer.to_str())


def _byte_pairs(words: Path, merges: Path, options: Mapping[str, Any]) -> Tokenizer:
    space = options.get("add_prefix_space", False)
    tokenizer = Tokenizer.from_str(ByteLevelBPETokenizer(str(words), str(merges), space).to_str())
    last, first = ((token, tokenizer.get_vocab()[token]) for token in ("</s>", "<s>"))
    tokenizer.post_processor = processors.RobertaProcessing(last, first, add_prefix_space=space)
    return tokenizer
