"""Parquet files, read and written a part at a time with pyarrow."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import IO, Any

import msgspec

from moodwire.errors import UsageError
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.files.cells import as_text
from stream_app.files.columns import ColumnMapping, Layout, plain_name
from stream_app.files.opening import BLOCK_BYTES, MAX_UNUSABLE_BYTES, Chunk, UnreadableFileError
from stream_app.files.result_columns import MAX_JSON_COLUMNS, TOO_MANY_COLUMNS, InputRows, result_name
from stream_app.terminal import say

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise UsageError("Parquet needs pyarrow; install it with: pip install 'moodwire[parquet]'") from None

_MOST_ROWS = 1024
# A page is unpacked whole. Real columns shrink to a tenth or so, since repeats are encoded before that.
_MOST_INFLATION = 1000
_ROW_GROUP_BYTES = 16 * 2**20
_TIMES = ("time", "updated", "start", "end")

_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode

Page = dict[tuple[bool, str], list[Any]]
"""Some rows by column. A key says whether the column is a result's, and gives its name."""


def parquet_rows(file: IO[bytes], layout: Layout, as_json: bool) -> Iterator[Chunk]:
    """The rows as a table, in which a struct's fields are dotted columns, or else as JSON for a preset."""
    try:
        mapping, first = None, 1
        for table in _tables(file):
            numbers = range(first, first := first + len(table))
            if as_json:
                yield Chunk(list(map(_encode, table.to_pylist())), numbers)
                continue
            table = _with_dotted_columns(table, layout)
            mapping = mapping or _mapping(table.column_names, layout)
            columns = [column.to_pylist() for column in table.columns]
            typed = {
                field.name: values
                for field, values, column in zip(table.schema, columns, table.columns, strict=True)
                if column.null_count or field.type not in (pa.string(), pa.large_string())
            }
            texts = [
                list(map(as_text, values)) if name in typed else values
                for name, values in zip(table.column_names, columns, strict=True)
            ]
            yield mapping.chunk(list(zip(*texts, strict=True)), numbers, {}, typed)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise UnreadableFileError(f"this Parquet file cannot be read: {error}") from error


def _tables(file: IO[bytes]) -> Iterator[Any]:
    """Parts of about a block's size. They start at one row, since a few bytes can stand for long texts."""
    # With a buffer, pyarrow reads a page at a time. Without one it would load a whole row group.
    source = pq.ParquetFile(file, buffer_size=BLOCK_BYTES, pre_buffer=False)
    _check_sizes(source.metadata)
    rows, unusable = 1, 0
    schema = pa.schema(field.with_type(_in_microseconds(field.type)) for field in source.schema_arrow)
    for batch in source.iter_batches(batch_size=rows, use_threads=False):
        row_bytes = batch.nbytes / max(len(batch), 1)
        unusable = unusable + batch.nbytes if row_bytes > MAX_MESSAGE_BYTES else 0
        if unusable > MAX_UNUSABLE_BYTES:
            raise UnreadableFileError("its rows unpack past the limit of 1 MiB each")
        rows = max(1, min(8 * rows, _MOST_ROWS, int(BLOCK_BYTES / (row_bytes + 1))))
        source.reader.set_batch_size(rows)
        yield pa.Table.from_batches([batch]).cast(schema, safe=False)


def _check_sizes(metadata: Any) -> None:
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            limit = min(_MOST_INFLATION * column.total_compressed_size, MAX_MESSAGE_BYTES * group.num_rows)
            if column.total_uncompressed_size > (limit := max(limit, 4 * MAX_UNUSABLE_BYTES)):
                raise UnreadableFileError(
                    f"the column {column.path_in_schema} unpacks to {column.total_uncompressed_size:,} "
                    f"bytes in one row group, past its limit of {limit:,}"
                )


def _in_microseconds(kind: Any) -> Any:
    """Python's times have no nanoseconds, and a dictionary would be copied whole for each part."""
    if pa.types.is_dictionary(kind):
        return kind.value_type
    return pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else kind


def _with_dotted_columns(table: Any, layout: Layout) -> Any:
    """Spread out the structs that the options reach into."""
    paths = [plain_name(path) for path in layout.fields.values()]
    while any(
        pa.types.is_struct(field.type) and path.startswith(f"{plain_name(field.name)}.")
        for field in table.schema
        for path in paths
    ):
        table = table.flatten()
    return table


def _mapping(names: list[str], layout: Layout) -> ColumnMapping:
    if not {*map(plain_name, names)} & {*layout.key_names}:
        raise UnreadableFileError(
            f"no column is named {' or '.join(layout.key_names)}; there are {', '.join(names)}. "
            f"Name the right one with --{layout.key_fields[0]}-column"
        )
    return ColumnMapping(names, layout)


class ParquetWriter:
    """Writes the input's columns, and then the results' fields with the nesting that their JSON has.

    Pages wait in a temporary file, since the columns and their types are not all known until the last one.
    """

    shows_inputs = True

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._pages = file, 0
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it.
        self._types: dict[tuple[bool, str], Any] = {}
        self._as_text: set[tuple[bool, str]] = set()

    def page(self, results: Sequence[bytes], inputs: InputRows | None = None) -> Page:
        page: Page = {}
        if inputs:
            for place, name in enumerate(inputs.header):
                page[False, name] = list(inputs.typed.get(name) or (row[place] for row in inputs.cells))
        rows = list(map(msgspec.json.decode, results))
        for name in {name: None for row in rows for name in row if name != "kept"}:
            column = [row.get(name) for row in rows]
            page[True, name] = msgspec.convert(column, list[datetime | None]) if name in _TIMES else column
        return page

    def add(self, page: Page) -> None:
        if len(self._types) > MAX_JSON_COLUMNS:
            page = {key: values for key, values in page.items() if key[0] or key in self._types}
        for key, values in page.items():
            try:
                kinds = self._types.get(key, pa.null()), pa.array(values).type
                schemas = [pa.schema([("column", kind)]) for kind in kinds]
                self._types[key] = pa.unify_schemas(schemas, promote_options="permissive")[0].type
            except (pa.ArrowException, OverflowError, TypeError):
                self._types[key] = pa.string()
                self._as_text.add(key)
        pickle.dump(page, self._spool)
        self._pages += 1

    def close(self) -> None:
        if len(self._types) > MAX_JSON_COLUMNS:
            say(TOO_MANY_COLUMNS)
        # Parquet has no empty struct, and few programs read a column that has no type.
        self._as_text |= {key for key, kind in self._types.items() if str(kind) in ("null", "struct<>")}
        inputs = [name for is_result, name in self._types if not is_result]
        names = {key: result_name(key[1], inputs) if key[0] else key[1] for key in self._types}
        keys = sorted(filter(names.get, names), key=lambda key: key[0])
        schema = pa.schema((names[k], pa.string() if k in self._as_text else self._types[k]) for k in keys)
        self._spool.seek(0)
        with self._spool, pq.ParquetWriter(self._file, schema, compression="zstd") as writer:
            group, size = [], 0
            for number in range(1, self._pages + 1):
                page = pickle.load(self._spool)
                blank = [None] * max(map(len, page.values()), default=0)
                columns = [self._column(key, page.get(key, blank)) for key in keys]
                group.append(pa.record_batch(columns, schema=schema))
                size += group[-1].nbytes
                if size > _ROW_GROUP_BYTES or number == self._pages:
                    writer.write_table(pa.Table.from_batches(group))
                    group, size = [], 0

    def _column(self, key: tuple[bool, str], values: list[Any]) -> Any:
        if key in self._as_text:
            return pa.array([None if value is None else as_text(value) for value in values], pa.string())
        return pa.array(values, self._types[key])
