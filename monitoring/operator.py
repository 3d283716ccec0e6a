"""The operator's dashboard: whether the workers keep up, and whether the models still fit."""

from monitoring.panels import Board, bars, lines, number, rate, series, total


def _quantiles(histogram: str, legend: str = "", by: str = "le") -> dict[str, str]:
    buckets = rate(f"{histogram}_bucket", by=by)
    return {f"{legend}p{percent}": f"histogram_quantile({percent / 100}, {buckets})" for percent in (50, 99)}


def _by_kind(part: str, whole: str) -> dict[str, str]:
    return {"{{kind}}": f"{rate(part, by='kind')} / ({rate(whole, by='kind')} > 0)"}


def _of_workers(expression: str) -> dict[str, str]:
    """Every Python program has the process metrics, so they are narrowed to our workers."""
    return {"{{instance}}": f"{expression} and on (job, instance) {series('broker_up')}"}


def dashboard() -> Board:
    board = Board("moodwire-operations", "Moodwire: operations")
    board.section(
        "Health",
        [
            number("Ready workers", "By role.", {"{{role}}": total("role_ready", by="role")}),
            number(
                "Stalled roles", "They make no progress, though Kafka answers.", {"": total("role_stalled")}
            ),
            number(
                "Cut off from Kafka",
                "Workers that no broker answers.",
                {"": f"sum(1 - {series('broker_up')})"},
            ),
            number(
                "Models in service",
                "Workers by the version that they serve.",
                {
                    "{{model}}": " or ".join(
                        total(f"{kind}_model_info", by="model") for kind in ("posts", "qa")
                    )
                },
            ),
        ],
    )
    by_input, each_input = "role, kafka_topic", "{{role}}: {{kafka_topic}}"
    board.section(
        "Flow",
        [
            lines(
                "Rate",
                "Messages finished a second.",
                {each_input: rate("consumed_messages_total", by=by_input)},
            ),
            lines("Lag", "Messages waiting in Kafka.", {each_input: total("lag_messages", by=by_input)}),
            lines(
                "Latency",
                "From a message's timestamp until Kafka has its results.",
                _quantiles("latency_seconds", "{{role}} ", "role, le"),
                "s",
            ),
            lines("Dead letters", "Refused a second.", {each_input: rate("dead_letters_total", by=by_input)}),
            lines(
                "Lost messages",
                "Input that expired unread, and internal messages that were too large, a second.",
                {"expired": rate("expired_messages_total"), "too large": rate("oversize_messages_total")},
            ),
            lines(
                "CPU",
                "Cores, without trainings. A role's work runs on one, so near 1 add workers.",
                _of_workers("rate(process_cpu_seconds_total[$__rate_interval])"),
            ),
            lines(
                "Memory",
                "Resident, without trainings.",
                _of_workers("process_resident_memory_bytes"),
                "bytes",
            ),
        ],
    )
    board.section(
        "Belief propagation",
        [
            lines(
                "Reruns and delay",
                "The time of a rerun over all subjects, and how far the table is behind its events.",
                {**_quantiles("bp_seconds", "rerun "), "delay": f"max({series('user_table_delay_seconds')})"},
                "s",
            ),
            lines(
                "Convergence",
                "The largest change in a last sweep, and unconverged reruns a second.",
                {
                    "residual": f"max({series('bp_residual')})",
                    "unconverged": rate("bp_convergence_failures_total"),
                },
            ),
            lines(
                "User-link table",
                "Events stop growing at the cap, when the oldest go.",
                {"events": total("user_table_events"), "links": total("user_links"), "users": total("users")},
            ),
        ],
    )
    losses = series("held_out_log_loss")
    trainings = f"sum by (kind, outcome) (increase({series('trainings_total')}[$__range]))"
    board.section(
        "Training and drift",
        [
            lines(
                "Buffer",
                "What the next training has.",
                {"{{kind}}": total("training_buffer_items", by="kind")},
            ),
            bars(
                "Trainings", "By outcome, in the time shown.", {"{{kind}} {{outcome}}": f"round({trainings})"}
            ),
            lines(
                "Held-out log loss",
                "In the last training's comparison. Lower is better.",
                {"{{kind}} {{head}}: {{model}}": f"max by (kind, head, model) ({losses})"},
            ),
            lines(
                "Time of a training",
                "How long the last one took.",
                {"{{kind}}": f"max by (kind) ({series('training_seconds')})"},
                "s",
            ).span(6),
            lines(
                "Age of the model",
                "The oldest that any worker serves.",
                {"{{kind}}": f"max by (kind) ({series('model_age_seconds')})"},
                "s",
            ).span(6),
            lines(
                "Unknown words",
                "The share of words that the model does not know.",
                _by_kind("drift_unknown_words_total", "drift_words_total"),
                "percentunit",
            ).span(6),
            lines(
                "Confidence",
                "The mean probability of the verdicts.",
                _by_kind("drift_confidence_total", "drift_verdicts_total"),
                "percentunit",
            ).span(6),
        ],
    )
    return board
