"""What each field means, in users' words. A definition that has a description needs no line here."""

from stream_app.kafka.dead_letters import CUT, ERRORS, KEYLESS, TIMESTAMP

OF_INPUTS = {
    "id": "Names the record, for edits and deletions. By default, a hash of its content.",
    "user": "Its author.",
    "time": "When it was made. By default, the message's timestamp.",
    "updated": "When this version was made. By default, `time`; at the latest, the message's timestamp.",
    "deleted": "Takes back the record with this id.",
    "text": "What the author wrote.",
    "format": "The markup of the texts. By default, `text`.",
    "subjects": "What the post is about, besides the subjects that the settings find in it.",
    "source": "The user who acts.",
    "target": "The user who is followed, reposted, liked, answered or named.",
    "type": "`follow`, `repost` (or `retweet`), `like`, `reply` (or `comment`), or `mention`.",
    "question": "The context in which the answer is read.",
    "answer": "What the author answered.",
    "emotions": "A name, a list of names, or names with readers' votes. The names are your own.",
    "categories": "Your own classes, such as reasons to complain, in the same three forms as emotions.",
    "targets": "The sentiment toward each subject. Name a subject as the text writes it.",
    "annotator": "Who gave the label. Different annotators' labels of one post add up as votes.",
    "sentences": "Spans of the plain answer, in code points, each with a sentiment or without.",
    "keywords": "The spans of all the answer's keywords.",
    "subject": "What the user has this view of. By default, `overall`.",
}

OF_RESULTS = {
    "id": "The input's id, and the message's key.",
    "user": "The input's user.",
    "time": "The input's time, in UTC.",
    "updated": "The version that was scored, in UTC. Of two results with one id, keep the later.",
    "kept": "The input fields that `keep` names.",
    "status": "`empty` has no words or emoji, and `unreadable` a language that the model does not know.",
    "sentiment": "The likeliest. Null unless `status` is `ok`, as are the other verdicts.",
    "model": "The version of the model that gave this result.",
    "subject": "What the user has this view of.",
    "positive": "The probability that the user feels positive about the subject.",
    "basis": "The evidence behind it.",
    "posts": "How many posts the user has on the subject.",
    "links": "How many distinct links lead to or from the user.",
    "influence": "PageRank, scaled so that the average user has 1.",
    "subjective": "Whether the answer holds an opinion.",
    "confidence": "The probability of `sentiment`.",
    "sentences": "Spans of the plain answer, in code points, each with its verdict.",
    "keywords": "What the answer is about, with its sentiment toward each topic, and its words of opinion.",
    "answer": "The plain text that the spans refer to, if the answer had markup.",
}

OF_ONE_MESSAGE = {
    ("Link", "id"): "A link lasts while any of its events does. Without an id, it is identified by its "
    "source, target and type.",
    ("Link", "user"): "With `deleted` and nothing else: the user whose posts, links and labels are erased.",
    ("Post label", "sentiment"): "`positive`, `neutral` or `negative`: a name, a list, or names with votes.",
    ("Q&A label", "sentiment"): "Of the whole answer: `positive`, `negative`, `mixed` or `neutral`.",
    ("User label", "user"): "The user whose sentiment is known.",
    ("User label", "sentiment"): "`positive` or `negative`.",
    ("User result", "user"): "The user.",
    ("User result", "time"): "When the result was worked out.",
    ("User result", "sentiment"): "`positive` above 0.6, `negative` below 0.4, and else `unknown`.",
    ("Trend", "subject"): "What the posts are about. Every post counts toward `overall`.",
    ("Trend", "start"): "The start of the window, by the posts' own time, in UTC.",
    ("Trend", "end"): "The start of the next window.",
    ("Trend", "posts"): "All its posts, including those with no sentiment.",
    ("Trend", "users"): "The distinct users whom they name as their authors.",
    ("Trend", "negative"): "The posts that are negative toward the subject.",
    ("Trend", "neutral"): "Those that are neutral.",
    ("Trend", "positive"): "Those that are positive.",
    ("Trend", "net"): "`positive` less `negative`, over `posts`.",
    ("Trend", "emotions"): "The posts by their likeliest emotion.",
    ("Trend", "phrases"): "Up to five that set it apart from the day before, each from five authors or more.",
    ("Alert", "id"): "Names the episode, and is the message's key.",
    ("Alert", "subject"): "What the posts are about.",
    ("Alert", "kind"): "More posts than usual, a larger share of negative ones, or new words.",
    ("Alert", "start"): "The start of the period that was unusual, by the posts' own time, in UTC.",
    ("Alert", "end"): "Its end: the end of the minute in which it was noticed.",
    ("Alert", "posts"): "The period's posts, its negative ones, or those with the phrases. Each author and "
    "each text counts once.",
    ("Alert", "expected"): "How many such posts would have been usual.",
    ("Alert", "phrases"): "Up to five that stand out, each from five authors or more.",
    ("Alert", "examples"): "The ids of up to five posts that show it.",
    ("Alert", "summary"): "What happened, in plain words.",
}

DEAD_LETTER_HEADERS = {
    ERRORS + "topic": "The Kafka topic of the refused message.",
    ERRORS + "partition": "Its partition.",
    ERRORS + "offset": "Its offset.",
    ERRORS + "exception.message": "The cause.",
    ERRORS + "connector.name": "The consumer group that refused it.",
    **dict.fromkeys(
        [ERRORS + name for name in ("task.id", "stage", "class.name", "exception.class.name")],
        "A constant, for tools that expect it.",
    ),
    TIMESTAMP: "Its timestamp, in Unix milliseconds.",
}
HEADERS_OF_A_CUT = {
    CUT + "value": "The value was cut to fit, from this many bytes.",
    CUT + "headers": "That was not enough, and this many headers of its own were dropped.",
    CUT + "key": "Nor was that, and the key was cut from this many bytes.",
    KEYLESS: "It had no key, and was given one because the Kafka topic of dead letters is compacted.",
}
