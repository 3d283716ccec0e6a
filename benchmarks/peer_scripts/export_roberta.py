"""Save roberta-base with three classes, as it is and for ONNX Runtime in int8: `export_roberta FOLDER`.

Its classifier is not trained, so it serves to measure speed alone, which no weight's value changes.
"""

import sys
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer

NAME = "FacebookAI/roberta-base"


def main(folder: Path) -> None:
    labels = dict(enumerate(("negative", "neutral", "positive")))
    model = AutoModelForSequenceClassification.from_pretrained(
        NAME, id2label=labels, attn_implementation="eager"
    )
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)

    whole, inputs = folder / "float32.onnx", ["input_ids", "attention_mask"]
    example = tokenizer(["A short one", "And one that is longer"], padding=True, return_tensors="pt")
    axes = {name: {0: "batch", 1: "tokens"} for name in inputs}
    given = tuple(example[name] for name in inputs)
    torch.onnx.export(model.eval(), given, whole, input_names=inputs, dynamic_axes=axes, dynamo=False)
    optimize_model(str(whole), "bert", num_heads=12, hidden_size=768, opt_level=0).save_model_to_file(
        str(whole)
    )
    # The fused operators hide their outputs' type, which is 1 for float32.
    options = {"DefaultTensorType": 1}
    quantize_dynamic(whole, folder / "int8.onnx", weight_type=QuantType.QInt8, extra_options=options)
    whole.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
