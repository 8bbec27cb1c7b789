"""The bytes of a file or of standard input, unpacked, and their lines."""

import io
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import pyarrow as pa

from svmqp.errors import InputError, SVMQPError
from svmqp.io import limits
from svmqp.render import printable, quoted

# The standard library's module for each kind of compression, by the bytes that a file starts with.
PACKERS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9]1AY&SY": "bz2", rb"\xfd7zXZ\0": "lzma"}
BOM = "\ufeff".encode()
CHUNK_BYTES = 2**20
# A pipe or a packed file that holds more than this is measured before more is kept in memory.
UNMEASURED_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Source:
    """A file's name, ready for a message, and its content as an Arrow buffer."""

    name: str
    data: Any

    def start(self, count: int) -> bytes:
        """Return the first `count` bytes."""
        return bytes(self.data[:count])

    def stream(self) -> IO[bytes]:
        """Return the content as a new binary file."""
        stream: IO[bytes] = pa.BufferReader(self.data)
        return stream

    def lines(self) -> Iterator[str]:
        """Yield the lines of UTF-8 text, each with its own line end."""
        with io.TextIOWrapper(self.stream(), encoding="utf-8", newline="") as text:
            long, blanks = f"characters on one line of {self.name}", f"blank lines in {self.name}"
            run, remedy = 0, "Check that this is the data file."
            try:
                while line := text.readline(limits.MAX_LINE + 1):
                    run = run + 1 if line.isspace() else 0
                    limits.check_limit(len(line), limits.MAX_LINE, long, remedy)
                    limits.check_limit(run, limits.MAX_BLANK_LINES, blanks, remedy)
                    yield line
            except UnicodeDecodeError as error:
                raise self.not_text(error) from None

    def offset(self, line: int) -> int:
        """Return the number of bytes before a line, counting lines from 1."""
        return sum(len(text.encode()) for text in islice(self.lines(), line - 1))

    def not_text(self, error: UnicodeDecodeError) -> InputError:
        """Return the error for bytes that are not in the expected encoding."""
        near = repr(error.object[max(error.start - 12, 0) : error.end + 4])[2:-1]
        return InputError(
            f"The text of {self.name} is not {error.encoding.upper()} near {quoted(near)}. "
            "Save it as UTF-8, or name its encoding with --encoding: cp1252 (Western European), "
            "gbk (Chinese), shift_jis (Japanese), utf-16 or another."
        )


def open_source(path: str | os.PathLike[str]) -> Source:
    """Return the unpacked content of a file, or of standard input for "-"."""
    name = "standard input" if path == "-" else printable(os.fspath(path))
    try:
        source = Source(name, _drain(sys.stdin.buffer, name) if path == "-" else _read(path, name))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else "it is not a readable file"
        raise InputError(f"Cannot open {name}: {reason}. Check the path.") from None
    for start, module in PACKERS.items():
        if re.match(start, source.start(10)):
            return _unpack(source, module)
    return source


def as_utf8(source: Source, encoding: str | None) -> Source:
    """Return text as UTF-8 without a byte-order mark."""
    data = source.data
    if encoding:
        try:
            data = _keep(io.BytesIO(str(data, encoding).encode()), source.name)
        except UnicodeDecodeError as error:
            raise source.not_text(error) from None
        except (LookupError, UnicodeError):
            raise InputError(
                f"{quoted(encoding)} is not a text encoding. Try --encoding cp1252, gbk or utf-16."
            ) from None
    return Source(source.name, data[len(BOM) :] if bytes(data[: len(BOM)]) == BOM else data)


def zip_members(source: Source) -> dict[str, int]:
    """Return the unpacked size of each member of a zip archive, which its reader enforces."""
    with damage(source, "zip"), zipfile.ZipFile(source.stream()) as archive:
        members = archive.infolist()
    _check_size(sum(member.file_size for member in members), source.name)
    return {member.filename: member.file_size for member in members}


@contextmanager
def damage(source: Source, kind: str) -> Iterator[None]:
    """Report a library's failure to read `source`. Each raises many unrelated types for that."""
    try:
        yield
    except SVMQPError:
        raise
    except Exception as error:
        reason = printable(str(error)[:200]) or type(error).__name__
        raise InputError(
            f"Cannot read {source.name} as {kind}: {reason}. Save or download it again."
        ) from error


def _read(path: str | os.PathLike[str], name: str) -> Any:
    file = Path(os.path.expanduser(path))
    if file.is_file() and (size := file.stat().st_size):
        _check_size(size, name)
        with pa.memory_map(os.fsencode(file)) as mapped:
            return mapped.read_buffer()
    with file.open("rb") as stream:
        return _drain(stream, name)


def _drain(stream: IO[bytes], name: str) -> Any:
    """Read a pipe. A long one waits on disk until it is known to be within the limit."""
    with SpooledTemporaryFile(UNMEASURED_BYTES) as spool:
        for chunk in _chunks(stream, name):
            spool.write(chunk)
        spool.seek(0)
        return _keep(spool, name)


def _keep(stream: IO[bytes], name: str) -> Any:
    """Copy a stream into memory that Arrow owns, which its threads can free without Python."""
    kept = pa.BufferOutputStream()
    for chunk in _chunks(stream, name):
        kept.write(chunk)
    return kept.getvalue()


def _chunks(stream: IO[bytes], name: str) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(CHUNK_BYTES):
        size += len(chunk)
        _check_size(size, name)
        yield chunk


def _unpack(source: Source, module: str) -> Source:
    with damage(source, module), import_module(module).open(source.stream()) as stream:
        kept = pa.BufferOutputStream()
        for chunk in _chunks(stream, source.name):
            if kept.tell() <= UNMEASURED_BYTES:
                kept.write(chunk)
        stream.seek(kept.tell())
        for chunk in _chunks(stream, source.name):
            kept.write(chunk)
        return Source(source.name, kept.getvalue())


def _check_size(size: int, name: str) -> None:
    limits.check_limit(size, limits.MAX_BYTES, f"bytes in {name}", "Keep fewer rows.")
