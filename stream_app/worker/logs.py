"""The worker's log, as text or as JSON Lines. Unless the level is debug, it holds none of users' text."""

import logging
import traceback
from datetime import UTC, datetime

import orjson

from stream_app.printable import printable
from stream_app.settings import Settings
from stream_app.settings.worker import LOG_FORMAT, LOG_LEVEL


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool, debugging: bool) -> None:
        super().__init__()
        self._as_json, self._debugging = as_json, debugging

    def format(self, record: logging.LogRecord) -> str:
        message, trace = printable(record.getMessage()), self._trace(record)
        if not self._as_json:
            return "\n".join([f"{self.formatTime(record)} {record.levelname} {message}", *trace])
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message.encode(errors="replace").decode(),
        }
        if trace:
            line["exception"] = "\n".join(trace).encode(errors="replace").decode()
        return orjson.dumps(line, option=orjson.OPT_UTC_Z).decode()

    def _trace(self, record: logging.LogRecord) -> list[str]:
        if not (error := record.exc_info and record.exc_info[1]):
            return []
        if self._debugging:
            parts = traceback.format_exception(error)
        else:
            # What an unforeseen error says may quote the message that caused it.
            frames = traceback.format_tb(error.__traceback__)
            parts = ["Traceback:\n", *frames, f"{type(error).__name__} ({LOG_LEVEL.flag} debug says more)"]
        return [printable(line) for line in "".join(parts).splitlines()]


def configure_logging(settings: Settings) -> None:
    debugging = settings[LOG_LEVEL] == "debug"
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings[LOG_FORMAT] == "json", debugging))
    logging.basicConfig(handlers=[handler], level=logging.ERROR)
    logging.captureWarnings(True)
    logging.getLogger("moodwire").setLevel(settings[LOG_LEVEL].upper())
    # They log a traceback for each retry, and at their own debug level every request, passwords and all.
    for library in ("aiokafka", "faust", "mode", "stream_app.kafka.private", "stream_app.worker.faust_app"):
        logging.getLogger(library).setLevel(logging.INFO if debugging else logging.CRITICAL + 1)
