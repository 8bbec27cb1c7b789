"""`svmqp lab`."""

import argparse
import os
from importlib import import_module
from pathlib import Path

from svmqp.cli.output import VERIFIED
from svmqp.errors import InputError, require
from svmqp.io.writing import write_atomically
from svmqp.render import counted, listed, printable

_PACKAGE = Path(__file__).parents[1]
# A wheel has the notebooks inside the package, and a checkout has them beside it.
NOTEBOOKS = sorted(
    _PACKAGE.glob("notebooks/*.ipynb")
    if (_PACKAGE / "notebooks").is_dir()
    else _PACKAGE.parent.glob("notebooks/*.ipynb")
)


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument(
        "folder", nargs="?", default="svmqp-lab", help="where your copies go (default: svmqp-lab)"
    )
    parser.add_argument("--no-open", action="store_true", help="only copy the notebooks")


def run(args: argparse.Namespace) -> int:
    """Copy the notebooks that the folder lacks, and serve it until JupyterLab is stopped."""
    folder = Path(args.folder).expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"'{printable(folder)}' is a file. Name a folder for the notebooks.")
    folder.mkdir(parents=True, exist_ok=True)
    missing = [path for path in NOTEBOOKS if not os.path.lexists(folder / path.name)]
    for path in missing:
        write_atomically(folder / path.name, path.read_text(encoding="utf-8"))
    print(f"Copied {counted(len(missing), 'notebook')} to {printable(folder)}.")
    if kept := [path.name for path in NOTEBOOKS if path not in missing]:
        print(f"Kept your {listed(kept, most=2)}. Delete or rename one to get a fresh copy.")
    if not args.no_open:
        require("jupyterlab", extra="lab", purpose="Opening the notebooks")
        import_module("jupyterlab.labapp").main([str(folder.resolve())])
    return VERIFIED
