"""What commands print, and the codes that they exit with."""

import argparse
import json
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from fractions import Fraction
from typing import Any, TextIO

VERIFIED, NOT_VERIFIED, BAD_INPUT, NOT_SEPARABLE = 0, 1, 2, 3
_JSON_STREAM: ContextVar[TextIO | None] = ContextVar("json_stream", default=None)


def exit_code(ok: bool) -> int:
    """Return the code for a verdict."""
    return VERIFIED if ok else NOT_VERIFIED


def add_json_option(parser: argparse.ArgumentParser) -> None:
    """Add --json."""
    parser.add_argument("--json", action="store_true", help="print JSON in place of the report")


@contextmanager
def only_json() -> Iterator[None]:
    """Keep standard output for `print_json`. A solver in trouble prints, whatever it is told."""
    token = _JSON_STREAM.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _JSON_STREAM.reset(token)


def print_json(record: Any) -> None:
    """Print strict JSON, with fractions as strings and null for what is not finite."""
    print(json.dumps(_plain(record), indent=2, allow_nan=False), file=_JSON_STREAM.get())


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, Fraction):
        from svmqp.core.arithmetic import rational

        return str(rational(value))  # Python itself refuses to print very long integers.
    return None if isinstance(value, float) and not math.isfinite(value) else value
