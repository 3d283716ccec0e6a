"""Settings that say what subjects posts are about."""

from moodwire.messages.fields import Name
from moodwire.messages.subjects import SubjectRule
from stream_app.settings.definition import Setting

SUBJECTS: Setting[dict[str, SubjectRule]] = Setting(
    "subjects",
    dict[Name, SubjectRule],
    {},
    "A table for each subject, with its keywords, hashtags, handles and exclude terms.",
    "JSON",
)
SKIP_WITHOUT_SUBJECT: Setting[bool] = Setting(
    "skip_without_subject", bool, False, "Give no result for a post that has no subject.", "BOOL"
)
