"""Dotted paths into JSON, such as `author.id`, `photos.0.caption` and `tags.*.name`."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from moodwire.errors import UsageError

PathTree = dict[str, "PathTree"]

_ITEM = "*"


class Constant(NamedTuple):
    """Stands where a path would, and gives this value for every message."""

    value: Any


class Paths:
    """Reads the values at some paths, and skips the rest of a message. What is absent is None.

    >>> Paths(["author.id", "tags.*.name", "no.where"])(b'{"author": {"id": 7}, "tags": [{"name": "a"}]}')
    (7, ['a'], None)
    """

    def __init__(self, paths: Sequence[str | Constant], leaf: Any = Any) -> None:
        self._leaf = leaf
        self._attributes: dict[str, str] = {}
        self._routes: list[list[str]] = []
        tree: PathTree = {}
        constants: dict[str, Any] = {}
        ends = []
        for path in paths:
            if isinstance(path, Constant):
                constants[name := f"constant{len(constants)}"] = path.value
                self._routes.append([name])
            else:
                ends.append((path, self._add(tree, path)))
        for path, below in ends:
            if below:
                raise UsageError(f"the path {path} names a value, and another path goes on into it")
        try:
            self._decode = msgspec.json.Decoder(self._struct(tree, constants)).decode
        except ValueError:
            raise UsageError("a field's name cannot have quotes, backslashes or control characters") from None
        # The first route is asked for twice, since a getter of one attribute would give no tuple.
        self._get = attrgetter(*map(".".join, self._routes * (1 + (len(paths) == 1))))

    def __call__(self, message: bytes | msgspec.Raw) -> tuple[Any, ...]:
        decoded = self._decode(message)
        try:
            values: tuple[Any, ...] = self._get(decoded)
        except AttributeError:  # A null, or a list, lies on the way.
            values = tuple(_follow(decoded, route) for route in self._routes)
        return values

    def _add(self, tree: PathTree, path: str) -> PathTree:
        route: list[str] = []
        for step in path.split("."):
            indexes = bool(route) and (step == _ITEM or step.isdecimal())
            if route and tree and indexes != (_ITEM in tree):
                raise UsageError(f"the path {path} disagrees with another on what is a list")
            route.append(
                step if indexes else self._attributes.setdefault(step, f"field{len(self._attributes)}")
            )
            tree = tree.setdefault(_ITEM if indexes else step, {})
        self._routes.append(route)
        return tree

    def _struct(self, tree: PathTree, constants: dict[str, Any] | None = None) -> Any:
        fields = []
        for name, below in tree.items():
            kind, is_object = self._type(below), below and _ITEM not in below
            default = msgspec.field(default_factory=kind.__args__[0]) if is_object else None
            fields.append((self._attributes[name], kind, default))
        rename = {self._attributes[name]: name for name in tree}
        return msgspec.defstruct("Fields", fields, rename=rename, namespace=constants, gc=False)

    def _type(self, tree: PathTree) -> Any:
        if not tree:
            return self._leaf
        return (
            list.__class_getitem__(self._type(tree[_ITEM])) if _ITEM in tree else self._struct(tree)
        ) | None


def _follow(value: Any, route: Sequence[str]) -> Any:
    for place, step in enumerate(route):
        if value is None:
            break
        if step == _ITEM:
            return [found for item in value if (found := _follow(item, route[place + 1 :])) is not None]
        if step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = getattr(value, step)
    return value
