"""The analyst's dashboard: how people feel, and about what."""

from monitoring.panels import Board, Panel, bars, lines, listing, number, rate, series, shares, stack, total

_CHOSEN = 'subject=~"$subject"'
_LIVE = 'age="live"'
_NET = "The share of positive posts less the share of negative ones."


def _net(metric: str, *matchers: str, by: str = "") -> str:
    positive, negative = (
        rate(metric, *matchers, f'sentiment="{side}"', by=by) for side in ("positive", "negative")
    )
    return f"({positive} - {negative}) / ({rate(metric, *matchers, by=by)} > 0)"


def _topic_shares(over: str) -> str:
    topics = "post_topics_total"
    return f"{rate(topics, by='topic', over=over)} / on () group_left () ({rate(topics, over=over)} > 0)"


def _day(period: str, *matchers: str) -> str:
    return total("trend_posts", _CHOSEN, f'period="{period}"', *matchers, by="subject")


def _net_of_day(period: str) -> str:
    positive, negative = (_day(period, f'sentiment="{side}"') for side in ("positive", "negative"))
    return f"({positive} - {negative}) / ({_day(period)} > 0)"


def _what_changed(board: Board) -> None:
    open_alerts = f"max by (subject, kind, summary, examples) ({series('alert_open', _CHOSEN)})"
    board.section(
        "Alerts",
        [
            listing(
                "Open alerts", "What is unusual now, with the ids of posts that show it.", open_alerts, "None"
            )
        ],
    )
    posts, net = _day("last day"), _net_of_day("last day")
    own_time = "Days are the last 24 hours and the 24 before, by the posts' own time."
    board.section(
        "Against the day before",
        [
            bars("Posts in the last day", own_time, {"{{subject}}": f"sort_desc({posts})"}).span(6),
            bars(
                "Change in posts",
                f"Against the day before, or 0 if that had no posts. {own_time}",
                {"{{subject}}": f"sort_desc({posts} / ({_day('day before')} > 0) - 1 or {posts} * 0)"},
                "percentunit",
            ).span(6),
            bars("Net sentiment in the last day", f"{_NET} {own_time}", {"{{subject}}": f"sort({net})"}).span(
                6
            ),
            bars(
                "Change in net sentiment",
                f"Against the day before, or 0 if that had no posts. {own_time}",
                {"{{subject}}": f"sort({net} - {_net_of_day('day before')} or {net} * 0)"},
            ).span(6),
        ],
    )


def _complaints(label: str, metric: str) -> Panel:
    counts = f"sum by ({label}) (increase({series(metric)}[$__range]))"
    return bars(
        f"Complaints by {label}",
        f"Negative posts in the time shown, by their strongest {label}.",
        {f"{{{{{label}}}}}": f"sort_desc(topk(10, round({counts})))"},
    )


def dashboard() -> Board:
    board = Board("moodwire-sentiment", "Moodwire: sentiment")
    board.choose("subject", series("subject_sentiments_total"))
    board.section(
        "Now",
        [
            number("Posts", "Scored posts a second.", {"": rate("posts_total")}),
            number("Net sentiment", _NET, {"": _net("post_sentiments_total")}).decimals(2),
            number("Users", "Users in the user-link table.", {"": total("users")}),
            number("Answers", "Labelled Q&A pairs a second.", {"": rate("qa_pairs_total")}),
        ],
    )
    _what_changed(board)
    board.section(
        "All posts",
        [
            stack("Sentiment", "Posts by their sentiment.", shares("post_sentiments_total", "sentiment")),
            stack("Emotions", "Posts by their strongest emotion.", shares("post_emotions_total", "emotion")),
            stack(
                "Readable", "Empty and unreadable posts get no sentiment.", shares("posts_total", "status")
            ),
        ],
    )
    subjects = "subject_sentiments_total"
    board.section(
        "Subjects",
        [
            lines(
                "Net sentiment by subject",
                f"{_NET} Only live posts count, not a backlog.",
                {"{{subject}}": _net(subjects, _CHOSEN, _LIVE, by="subject")},
            )
            .min(-1)
            .max(1),
            lines(
                "Posts by subject",
                "Posts a second. Backlog was already old when it was scored.",
                {"{{subject}} ({{age}})": f"{rate(subjects, _CHOSEN, by='subject, age')} > 0"},
            ),
            stack(
                "Emotions on the chosen subjects",
                "Posts by their strongest emotion.",
                shares("subject_emotions_total", "emotion", _CHOSEN),
            ),
        ],
    )
    recent, usual = _topic_shares("10m"), _topic_shares("6h")
    board.section(
        "Topics",
        [
            bars(
                "Rising topics",
                "A topic's share of the last ten minutes' posts, less its share of the last six hours'.",
                {"{{topic}}": f"sort_desc(topk(10, {recent} - {usual}))"},
                "percentunit",
            ),
            bars(
                "Largest topics",
                "Shares of the last ten minutes' posts, by their strongest topic.",
                {"{{topic}}": f"sort_desc(topk(10, {recent}))"},
                "percentunit",
            ),
            lines(
                "Topics over time",
                "The five largest shares at each moment.",
                {"{{topic}}": f"topk(5, {_topic_shares('$__rate_interval')})"},
                "percentunit",
            ),
        ],
    )
    board.section(
        "Complaints",
        [
            _complaints("topic", "complaint_topics_total"),
            _complaints("category", "complaint_categories_total"),
        ],
    )
    sides = "users_by_sentiment"
    positive = total(sides, _CHOSEN, 'sentiment="positive"', by="subject")
    decided = total(sides, _CHOSEN, 'sentiment!="unknown"', by="subject")
    board.section(
        "Users and Q&A",
        [
            lines(
                "Users by side",
                "Users who are for or against each subject.",
                {
                    "{{subject}}: {{sentiment}}": total(
                        sides, _CHOSEN, 'sentiment!="unknown"', by="subject, sentiment"
                    )
                },
            ),
            lines(
                "Users in favour",
                "Positive users, as a share of those who have a side.",
                {"{{subject}}": f"{positive} / ({decided} > 0)"},
                "percentunit",
            ),
            stack(
                "Answers by sentiment", "Neutral means objective.", shares("qa_sentiments_total", "sentiment")
            ),
        ],
    )
    return board
