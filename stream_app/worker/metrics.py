"""The metrics that every role has. A role defines those of its own in its own module."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from prometheus_client import REGISTRY, Counter, Gauge, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from moodwire.numerics.kernels import Longs

# They would double the series of each counter, and Prometheus has no use for them.
disable_created_metrics()  # type: ignore[no-untyped-call]


class BatchCounter(Collector):
    """A counter with one label, which counts a whole array at once.

    A label that is no longer given is forgotten, so the names of earlier models' topics do not pile up.
    """

    def __init__(self, name: str, documentation: str, label: str) -> None:
        self._name, self._documentation, self._label = name, documentation, label
        self._names: tuple[str, ...] = ()
        self._counts: Longs = np.zeros(0, np.int64)
        REGISTRY.register(self)

    def count(self, labels: Iterable[str], places: NDArray[np.integer[Any]]) -> None:
        """Add one for each of `places`, which are places in `labels`."""
        if (names := tuple(labels)) != self._names:
            totals = self._totals()
            self._names, self._counts = names, np.array([totals.pop(name, 0) for name in names], np.int64)
        self._counts += np.bincount(places, minlength=len(names))

    def _totals(self) -> dict[str, int]:
        totals: defaultdict[str, int] = defaultdict(int)
        for name, count in zip(self._names, self._counts.tolist(), strict=True):
            totals[name] += count
        return totals

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily(self._name, self._documentation, labels=[self._label])
        for name, total in self._totals().items():
            family.add_metric([name], total)
        yield family


class BatchHistogram(Collector):
    """A histogram with one label, which observes a whole array at once."""

    def __init__(self, name: str, documentation: str, label: str, bounds: Sequence[float]) -> None:
        self._name, self._documentation, self._label = name, documentation, label
        self._bounds = np.array(bounds)
        self._series: dict[str, tuple[Longs, float]] = {}
        REGISTRY.register(self)

    def observe(self, label: str, values: ArrayLike) -> None:
        counts = np.bincount(self._bounds.searchsorted(values), minlength=len(self._bounds) + 1)
        before, total = self._series.get(label, (0, 0.0))
        self._series[label] = before + counts, total + float(np.sum(values))

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._documentation, labels=[self._label])
        bounds = [*map(str, self._bounds), "+Inf"]
        for label, (counts, total) in self._series.items():
            family.add_metric([label], list(zip(bounds, counts.cumsum().tolist(), strict=True)), total)
        yield family


CONSUMED = Counter(
    "moodwire_consumed_messages",
    "Messages whose every result Kafka has acknowledged.",
    ["role", "kafka_topic"],
)
DEAD_LETTERS = Counter("moodwire_dead_letters", "Messages that were refused.", ["role", "kafka_topic"])
EXPIRED = Counter(
    "moodwire_expired_messages", "Messages that Kafka deleted before they were read.", ["role", "kafka_topic"]
)
OVERSIZE = Counter(
    "moodwire_oversize_messages", "The worker's own messages that were too large to send.", ["kafka_topic"]
)
LAG = Gauge("moodwire_lag_messages", "Messages waiting in this worker's partitions.", ["role", "kafka_topic"])
LATENCY = BatchHistogram(
    "moodwire_latency_seconds",
    "From a message's timestamp until Kafka has acknowledged its results.",
    "role",
    (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600),
)
READY = Gauge("moodwire_role_ready", "Whether the role is in its group, with its state recovered.", ["role"])
STALLED = Gauge(
    "moodwire_role_stalled", "Whether the role makes no progress, though the brokers answer.", ["role"]
)
BROKER_UP = Gauge("moodwire_broker_up", "Whether a broker answered when it was last asked.")
MISCONFIGURED = Gauge(
    "moodwire_kafka_topic_misconfigured",
    "Whether a Kafka topic that should be compacted would lose state, or keep what was erased.",
    ["kafka_topic"],
)
SETTINGS = Gauge(
    "moodwire_role_setting",
    "1 for each setting that can change results and is not at its default, with a hash of its value.",
    ["role", "setting", "hash"],
)
