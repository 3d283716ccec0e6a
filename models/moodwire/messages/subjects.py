"""A subject's rule, as the settings give it."""

import msgspec


class SubjectRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A post is about the subject if it has any of these as whole words, and none of those in `exclude`."""

    keywords: tuple[str, ...] = ()
    hashtags: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @classmethod
    def of_terms(cls, terms: list[str]) -> "SubjectRule":
        """From terms as a post would write them. One that starts with a minus sign excludes.

        >>> SubjectRule.of_terms(["Acme", "@acmehelp", "#acme", "-studio"])
        SubjectRule(keywords=('Acme',), hashtags=('#acme',), handles=('@acmehelp',), exclude=('studio',))
        """
        hashtags, handles, exclude = (tuple(term for term in terms if term[0] == sign) for sign in "#@-")
        keywords = tuple(term for term in terms if term[0] not in "#@-")
        return cls(keywords, hashtags, handles, tuple(term[1:] for term in exclude))

    def terms(self) -> list[tuple[str, bool]]:
        """Each term as a post would write it, and whether it excludes."""
        hashtags = ["#" + hashtag.removeprefix("#") for hashtag in self.hashtags]
        handles = [handle if handle.startswith(("@", "u/")) else "@" + handle for handle in self.handles]
        wanted = [(term, False) for term in (*self.keywords, *hashtags, *handles)]
        return wanted + [(term, True) for term in self.exclude]
