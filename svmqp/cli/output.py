"""What commands print, and the codes that they exit with."""

import argparse
import json
import math
from fractions import Fraction
from typing import Any

VERIFIED, NOT_VERIFIED, BAD_INPUT, NOT_SEPARABLE = 0, 1, 2, 3


def exit_code(ok: bool) -> int:
    """Return the code for a verdict."""
    return VERIFIED if ok else NOT_VERIFIED


def add_json_option(parser: argparse.ArgumentParser) -> None:
    """Add --json."""
    parser.add_argument("--json", action="store_true", help="print JSON in place of the report")


def print_json(record: Any) -> None:
    """Print strict JSON, with fractions as strings and null for what is not finite."""
    print(json.dumps(_plain(record), indent=2, allow_nan=False))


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
