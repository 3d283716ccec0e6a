"""A subject's rule, as the settings give it."""

import msgspec


class SubjectRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A post is about the subject if it has any of these as whole words, and none of those in `exclude`."""

    keywords: tuple[str, ...] = ()
    hashtags: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def terms(self) -> list[tuple[str, bool]]:
        """Each term as a post would write it, and whether it excludes."""
        hashtags = ["#" + hashtag.removeprefix("#") for hashtag in self.hashtags]
        handles = [handle if handle.startswith(("@", "u/")) else "@" + handle for handle in self.handles]
        wanted = [(term, False) for term in (*self.keywords, *hashtags, *handles)]
        return wanted + [(term, True) for term in self.exclude]
