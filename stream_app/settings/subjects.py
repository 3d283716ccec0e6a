"""Settings that say what subjects posts are about."""

import msgspec

from moodwire.errors import UsageError
from moodwire.messages.fields import Name
from moodwire.messages.subjects import SubjectRule
from stream_app.settings.definition import Setting


class _SubjectsSetting(Setting[dict[str, SubjectRule]]):
    """Besides a table, it takes `NAME=TERM,TERM`: in a flag for each subject, or with semicolons between."""

    flags, repeats = ("--subject", "--subjects"), True

    def joined(self, values: tuple[str, ...]) -> object:
        return values

    def check(self, given: object, source: str) -> dict[str, SubjectRule]:
        if isinstance(given, tuple):
            return {name: rule for each in given for name, rule in self.check(each, source).items()}
        if not isinstance(given, str) or given.lstrip().startswith("{"):
            return super().check(given, source)
        return super().check(dict(_named_rule(each, source) for each in given.strip("; ").split(";")), source)


def _named_rule(given: str, source: str) -> tuple[str, object]:
    """A name with no terms is its own keyword."""
    name, has_terms, listed = map(str.strip, given.partition("="))
    terms = [term.strip() for term in (listed if has_terms else name).split(",") if term.strip(" -")]
    if not name or "," in name or all(term.startswith("-") for term in terms):
        raise UsageError(
            f"{source}: {given!r} will not do. Give a name and its terms, as in acme=Acme,@acmehelp"
        )
    return name, msgspec.to_builtins(SubjectRule.of_terms(terms))


SUBJECTS: Setting[dict[str, SubjectRule]] = _SubjectsSetting(
    "subjects",
    dict[Name, SubjectRule],
    {},
    "What posts are about: a subject's name and terms, as in `acme=Acme,@acmehelp`, or a table for each "
    "subject with its keywords, hashtags, handles and exclude terms.",
    "NAME=TERMS",
)
SKIP_WITHOUT_SUBJECT: Setting[bool] = Setting(
    "skip_without_subject", bool, False, "Give no result for a post that has no subject.", "BOOL"
)
