"""The schemas and the reference's tables, from the definitions that read and write the messages."""

import json
import re
from typing import Any, NamedTuple, get_args

import msgspec

from moodwire.messages.labels import PostLabel
from moodwire.messages.links import Link
from moodwire.messages.posts import Post, PostHeading, PostScore
from moodwire.messages.qa import Pair, QALabel, QAResult
from moodwire.messages.trends import Alert, Trend
from moodwire.messages.users import UserLabel, UserResult
from stream_app.schemas import meanings

Schema = dict[str, Any]


class Message(NamedTuple):
    """A message has the fields of all its `parts`. An input `needs` some, unless it is a deletion."""

    title: str
    parts: tuple[type[msgspec.Struct], ...]
    needs: tuple[str, ...] = ()
    deleted_by: tuple[tuple[str, ...], ...] = (("id",),)


TOPICS = {
    "posts": [Message("Post", (Post,), ("text",))],
    "links": [Message("Link", (Link,), ("source", "target", "type"), (("id",), ("user",)))],
    "qa": [Message("Q&A pair", (Pair,), ("answer",))],
    "labels": [
        Message("Post label", (PostLabel,), ("text",)),
        Message("Q&A label", (QALabel,), ("answer",)),
        Message("User label", (UserLabel,), ("user", "sentiment"), (("id",), ("user",))),
    ],
    "post-sentiment": [Message("Post result", (PostHeading, PostScore))],
    "user-sentiment": [Message("User result", (UserResult,))],
    "qa-sentiment": [Message("Q&A result", (QAResult,))],
    "trends": [Message("Trend", (Trend,))],
    "alerts": [Message("Alert", (Alert,))],
    "dead-letters": [Message("Dead letter's headers", ())],
}


def schema_of(topic: str) -> Schema:
    shapes = [_message_schema(message) for message in TOPICS[topic]]
    body = shapes[0] if len(shapes) == 1 else {"title": "Label", "anyOf": shapes}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **body}


def files(page: str) -> dict[str, str]:
    """The text of each generated file under docs/. `page` is messages.md as it stands."""
    for message in (message for messages in TOPICS.values() for message in messages):
        heading = f"### {message.title}\n\n"
        page = re.sub(
            re.escape(heading) + r"(\|.*\n)*", (heading + _table(message)).replace("\\", r"\\"), page
        )
    schemas = {f"schemas/{topic}.json": json.dumps(schema_of(topic), indent=2) + "\n" for topic in TOPICS}
    return schemas | {"messages.md": page}


def _message_schema(message: Message) -> Schema:
    schema: Schema = {"title": message.title, "type": "object", "properties": {}, "required": []}
    for part in message.parts:
        (reference,), components = msgspec.json.schema_components([part], ref_template="{name}")
        own = _inlined(reference, components)
        general = meanings.OF_INPUTS if message.needs else meanings.OF_RESULTS
        for field in msgspec.structs.fields(part):
            meaning = meanings.OF_ONE_MESSAGE.get((message.title, field.name)) or general.get(field.name)
            described = {"description": meaning, **own["properties"][field.name]}
            if not described["description"]:
                raise LookupError(f"{part.__name__}.{field.name} has no description")
            schema["properties"][field.name] = described
            if field.required and msgspec.UnsetType not in get_args(field.type):
                schema["required"].append(field.name)
    if not message.parts:
        headers = meanings.DEAD_LETTER_HEADERS | meanings.HEADERS_OF_A_CUT
        schema["properties"] = {
            name: {"description": words, "type": "string"} for name, words in headers.items()
        }
        schema["required"] = list(meanings.DEAD_LETTER_HEADERS)
    if message.needs:
        del schema["required"]
        deletions = [_given(names, deleted={"const": True}) for names in message.deleted_by]
        schema["anyOf"] = [_given(message.needs), *deletions]
    return schema


def _given(names: tuple[str, ...], **more: Schema) -> Schema:
    present = {name: {"not": {"type": "null"}} for name in names} | more
    return {"required": list(present), "properties": present}


def _inlined(schema: Any, components: Schema) -> Any:
    """Without references, or the docstrings that are meant for readers of the code."""
    if isinstance(schema, list):
        return [_inlined(each, components) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        found = {key: value for key, value in components[schema["$ref"]].items() if key != "description"}
        return _inlined(found, components)
    return {key: _inlined(value, components) for key, value in schema.items()}


def _table(message: Message) -> str:
    schema = _message_schema(message)
    always = schema.get("required", message.needs)
    rows = [
        f"| {f'**`{name}`**' if name in always else f'`{name}`'} | {_in_words(field, bool(message.needs))} "
        f"| {field['description']} |\n"
        for name, field in schema["properties"].items()
    ]
    return "| field | type | meaning |\n| --- | --- | --- |\n" + "".join(rows)


def _in_words(schema: Schema, hide_null: bool) -> str:
    if "anyOf" in schema:
        options = [_in_words(each, hide_null) for each in schema["anyOf"]]
        return " or ".join(option for option in options if not (hide_null and option == "null"))
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if schema.get("type") == "array":
        return f"list of {_in_words(schema['items'], hide_null)}"
    if "properties" in schema:
        return "{" + ", ".join(f"`{name}`" for name in schema["properties"]) + "}"
    return str(schema.get("type", "object"))
