"""How well targets carry over to a domain that training never saw.

`python -m recipes.encoder.unseen_domain DATA CHECKPOINT SET ROUNDS` trains an encoder without that set of
targets, and measures it on the set's test part. Nothing that it trains is shipped.
"""

import sys
from dataclasses import replace
from pathlib import Path

from moodwire.encoder.model import Encoder
from moodwire.posts.model import PostModel
from moodwire.posts.targets import TargetHead
from recipes.encoder.__main__ import build
from recipes.sets import read_set
from recipes.targets import encoders_head


def main(data: Path, checkpoint: Path, name: str, rounds: int) -> None:
    stored = build(data, checkpoint, rounds, without=name).stored
    encoder = Encoder.of(replace(stored, details={**stored.details, "packaged": False}))
    model, labels = PostModel.from_encoder(encoder, {}), read_set(data, f"targets/{name}.test")
    for what, head in ("by target", encoders_head(encoder)), ("by post", TargetHead.untrained(encoder)):
        figures = model.with_target_head(head).evaluate(labels).targets
        print(f"{name}.test, macro-F1 {what}: {figures and figures.macro_f1:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
