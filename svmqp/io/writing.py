"""Write a file so that nothing is lost: not its old content, and not an input."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from svmqp.errors import InputError
from svmqp.render import printable

FilePath = str | os.PathLike[str]


def require_writable(path: FilePath, *, inputs: Iterable[FilePath | None] = ()) -> None:
    """Raise `InputError` if `path` is a folder, lies in none, or is one of the `inputs`.

    Call it before long work, so that a mistyped path costs no time. Among the inputs, "-" is the
    file behind standard input, and None is ignored.

    >>> require_writable(__file__, inputs=[__file__])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    svmqp.errors.InputError: ... is an input, and would be overwritten. Choose another name.
    """
    target, shown = Path(os.path.realpath(path)), printable(os.fspath(path))
    if path == "-":
        raise InputError("An output needs the name of a file, not '-'. Name one, or leave it out.")
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"'{shown}' is a folder. Name a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"The folder of '{shown}' does not exist. Create it, or choose another.")
    if target.is_file() and any(_is_same(target, each) for each in inputs if each is not None):
        raise InputError(f"'{shown}' is an input, and would be overwritten. Choose another name.")


def write_atomically(
    path: FilePath, text: str | bytes, *, inputs: Iterable[FilePath | None] = ()
) -> None:
    """Write `text` as UTF-8, so that `path` holds either all of it or what it held before.

    A link is followed, and a file that exists keeps its permissions. A pipe or a device is written
    to directly. Line ends are left as they are.

    Raises
    ------
    InputError
        If `path` is one of the `inputs` under any name, or cannot be written.

    Examples
    --------
    >>> with TemporaryDirectory() as folder:
    ...     write_atomically(Path(folder, "note.txt"), "whole")
    ...     os.listdir(folder)
    ['note.txt']
    """
    require_writable(path, inputs=inputs)
    content = text if isinstance(text, bytes) else text.encode("utf-8", "backslashreplace")
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise InputError(
            f"'{printable(os.fspath(path))}' could not be written: {error.strerror or error}. "
            "Choose another place."
        ) from error


def _replace(target: Path, content: bytes) -> None:
    # A draft inside a private folder gets the usual permissions, which `mkstemp` would not give.
    with TemporaryDirectory(dir=target.parent, prefix=".svmqp-") as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _is_same(target: Path, source: FilePath) -> bool:
    try:
        return os.path.samestat(target.stat(), os.fstat(0) if source == "-" else os.stat(source))
    except OSError:
        return False
