import json
import re

import msgspec

from stream_app.report.posts import Outcome, PostCollection, ReportPost

END = 1_700_006_400
"""A midnight."""
HOUR, DAY = 3600, 86_400


def data_of(page):
    """The report that a page embeds."""
    return json.loads(
        re.search(r'<script id="data" type="application/json">(.*?)</script>', page, re.DOTALL)[1]
    )


def lines_of(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def collection_of(posts):
    """Posts that need no model. Each is its user, time and text, and the fields of its result."""
    collection = PostCollection()
    collection.add(
        ReportPost(
            f"p{number}", time or 0, 0, user, time, text, msgspec.convert({"model": "m"} | result, Outcome)
        )
        for number, (user, time, text, result) in enumerate(posts)
    )
    return collection
