"""Settings of the worker's process."""

from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from msgspec import Meta

from stream_app.settings.definition import Setting

HTTP_HOST: Setting[str] = Setting(
    "http_host", str, "127.0.0.1", "The address that serves /metrics, /healthz and /readyz.", "HOST"
)
HTTP_PORT: Setting[int] = Setting(
    "http_port",
    Annotated[int, Meta(ge=0, le=65535)],
    6066,
    "The port that serves them; 0 takes any free one.",
    "PORT",
)
DATA_DIR: Setting[Path] = Setting(
    "data_dir",
    Path,
    lambda _: platformdirs.user_cache_path("moodwire"),
    "Local caches. Losing them loses nothing.",
    "DIR",
    default_in_words="the user's cache folder",
)
LOG_LEVEL: Setting[str] = Setting(
    "log_level",
    Literal["debug", "info", "warning", "error"],
    "info",
    "The least that the worker logs: debug, info, warning or error. debug adds Faust's and aiokafka's lines.",
    "LEVEL",
)
LOG_FORMAT: Setting[str] = Setting(
    "log_format",
    Literal["text", "json"],
    "text",
    "How the worker logs: text, or json for one object a line.",
    "FORMAT",
)
STALL_SECONDS: Setting[float] = Setting(
    "stall_seconds",
    Annotated[float, Meta(gt=0)],
    120,
    "How long a role may make no progress, while the brokers answer, before /healthz fails.",
    "SECONDS",
)
MAX_CONSECUTIVE_ERRORS: Setting[int] = Setting(
    "max_consecutive_errors",
    Annotated[int, Meta(ge=0)],
    100,
    "The worker stops when so many messages in a row raise an unexpected error. 0 never stops it.",
    "N",
)
LIVE_SECONDS: Setting[float] = Setting(
    "live_seconds",
    Annotated[float, Meta(gt=0)],
    600,
    "A post that is older when it is scored counts as backlog in the metrics, and raises no alert.",
    "SECONDS",
)
