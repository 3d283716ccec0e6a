"""Telling the user what could not be read, and which option may help."""

from collections.abc import Mapping, Sequence

from stream_app.files.opening import WRONG_ENCODING
from stream_app.files.rewriting import LabelMapAdvice
from stream_app.terminal import say

# A file that starts with this many bad records, and no good one, is taken to be of the wrong kind.
_WRONG_KIND = 4
# What may fix a file, by the start of a cause. Each is said once.
_HINTS = {
    "not JSON in": "A file that is not JSON needs --format csv or --format text.",
    "text is missing": "Name the text's field with --text-column, or the source with --format.",
    "answer is missing": "Name the answer's field with --answer-column, or the source with --format.",
    "type is missing": "Name the types' column with --type-column, or give all one: --type-column =follow.",
    "a time is neither": "The times may need --time-format '%d/%m/%Y'. --time-column '' ignores them.",
    "format: not one": "format is text, html or markdown. --format-column '' ignores another.",
    "a post's label needs": "Name the labels' columns with --sentiment-column and --emotions-column.",
}


class ProblemReport:
    """Says each problem on stderr. With `once`, it is not said again when the files are read again."""

    def __init__(self, label_map: Mapping[str, str], once: bool) -> None:
        self._once, self._hints, self._labels = once, dict(_HINTS), LabelMapAdvice(label_map)
        self._said: set[str] = set()
        self._usable_files: set[str] = set()
        self._shared_causes: set[tuple[str, str]] = set()

    def report(self, problem: str) -> bool:
        """Say a problem, and tell whether it is new."""
        if problem in self._said:
            return False
        say(problem)
        if self._once:
            self._said.add(problem)
        return True

    def note(self, file: str, remark: str) -> None:
        """Say something about a file that is no error."""
        if self.report(line := f"{file}: {remark}"):
            self._said.add(line)

    def report_records(self, file: str, bad: Sequence[tuple[int, str, bytes | None]], records: int) -> int:
        """Report the line, cause and message of the bad ones among so many records. Count the new ones."""
        all_bad, count = len(bad) == records, 0
        if not all_bad:
            self._usable_files.add(file)
        wrong_kind = file not in self._usable_files and (
            records >= _WRONG_KIND or any(file == name for name, _ in self._shared_causes)
        )
        for line, raw_cause, message in bad:
            cause = for_files(raw_cause)
            if "sentiment" in cause:
                self._labels.see(message)
            shared = file, "not JSON" if cause.startswith("not JSON") or cause == WRONG_ENCODING else cause
            if not wrong_kind:
                count += self.report(f"{file}:{line}: {cause}")
            elif shared not in self._shared_causes:
                self._shared_causes.add(shared)
                count += self.report(f"{file}:{line}: {cause} (later lines with this fault are not listed)")
            else:
                count += 1
                continue
            # Where other records are fine, the fault is in this one and not in how the file is read.
            if all_bad or cause.startswith("a time"):
                for start in [start for start in self._hints if cause.startswith(start)]:
                    say(self._hints.pop(start))
        return count

    def advise(self) -> None:
        """Once the files are read, suggest a map for the labels that were refused."""
        if advice := self._labels.advice():
            say(advice)


def for_files(cause: str) -> str:
    """A cause in the words that suit a file. msgspec's own words for a wrong encoding vary by version."""
    return WRONG_ENCODING if "Invalid UTF-8" in cause or "codec can't decode" in cause else cause
