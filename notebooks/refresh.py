"""Run the notebooks afresh and store their outputs: all of them, or those that are named."""

import os
import sys
from base64 import b64decode, b64encode
from io import BytesIO
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

from svmqp.io.writing import write_atomically

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))


def executed(path: Path, *more: str) -> nbformat.NotebookNode:
    """Return the notebook after a run in a new kernel, with no record of when or where it ran.

    Each of `more` is the code of one more cell at the end.
    """
    notebook = nbformat.read(path, as_version=4)
    notebook.cells += map(nbformat.v4.new_code_cell, more)
    client = NotebookClient(notebook, timeout=300, record_timing=False, coalesce_streams=True)
    # On a slow machine, progress bars would otherwise be stored among the outputs.
    client.execute(env={**os.environ, "TQDM_DISABLE": "1"})
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output.data["image/png"] = with_palette(output.data["image/png"])
    return notebook


def with_palette(encoded: str) -> str:
    """Return a base64 PNG in 256 colours, which is much smaller."""
    image, smaller = Image.open(BytesIO(b64decode(encoded))).convert("RGB"), BytesIO()
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(smaller, "PNG", optimize=True)
    return b64encode(smaller.getvalue()).decode()


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        write_atomically(path, nbformat.writes(executed(path)) + "\n")
        print(path.name)
