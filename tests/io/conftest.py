from collections.abc import Callable
from pathlib import Path

import pytest


@pytest.fixture
def save(tmp_path: Path) -> Callable[[str | bytes], Path]:
    """Return a function that saves its argument under a new name that tells nothing."""

    def write(content: str | bytes) -> Path:
        path = tmp_path / f"data{len(list(tmp_path.iterdir()))}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
