"""Settings for retraining, and for the store that workers get their models from."""

from typing import Annotated

from msgspec import Meta

from stream_app.settings.definition import Setting, prefixed

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0)]

RETRAIN_INTERVAL: Setting[float] = Setting(
    "retrain_interval", Seconds, 3600, "The seconds between retrainings.", "SECONDS"
)
RETRAIN_MIN_LABELS: Setting[int] = Setting(
    "retrain_min_labels",
    Count,
    50,
    "The labels that must be new, corrected or deleted before an interval retrains on them.",
    "N",
)
RETRAIN_TIMEOUT: Setting[float] = Setting(
    "retrain_timeout", Seconds, 1800, "How long a training may take before it is ended as hung.", "SECONDS"
)
TRAINING_BUFFER: Setting[int] = Setting(
    "training_buffer",
    Count,
    100_000,
    "The most labels kept for posts, and for Q&A. Beyond it the oldest go.",
    "N",
)
TRAINING_SAMPLE: Setting[int] = Setting(
    "training_sample",
    Annotated[int, Meta(ge=0)],
    20_000,
    "Recent posts kept so that topics follow the stream; 0 for none.",
    "N",
)
TRAINING_FROM_INPUTS: Setting[bool] = Setting(
    "training_from_inputs",
    bool,
    True,
    "Have the other roles send sampled posts, deletions and erasures to the training buffer. "
    "Turn it off only if you will never retrain.",
)
ERASE_AFTER: Setting[float] = Setting(
    "erase_models_after",
    Seconds,
    86_400,
    "The seconds from a user's erasure until the models that workers trained before it are gone.",
    "SECONDS",
)
MODELS_KEPT: Setting[int] = Setting(
    "models_kept",
    Annotated[int, Meta(ge=1, le=100)],
    5,
    "The newest versions of each kind to keep. The serving and previous ones, and their bases, always stay.",
    "N",
)
TRAINING_GROUP = prefixed("training_group", "training", "The consumer group of the training role.")
TRAINING_BUFFER_TOPIC = prefixed(
    "training_buffer_topic", "training-buffer", "The internal, compacted Kafka topic of what is trained on."
)
MODELS_TOPIC = prefixed("models_topic", "models", "The internal, compacted Kafka topic of models, in pieces.")
MODEL_CATALOGUE_TOPIC = prefixed(
    "model_catalogue_topic",
    "model-catalogue",
    "The internal, compacted Kafka topic that says which models there are, and which serve.",
)
