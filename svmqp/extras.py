"""Names that load on first use, and the optional libraries that some of them need."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from svmqp.errors import require

# For each module that cannot be imported without a library: that library, its extra, and the use.
NEEDS = {
    "svmqp.estimator": ("sklearn", "sklearn", "An estimator"),
    "svmqp.plots": ("matplotlib", "plot", "Plotting"),
    "svmqp.report": ("matplotlib", "plot", "The report"),
    "svmqp.svm": ("sklearn", "sklearn", "An estimator"),
    "svmqp.symbolic": ("sympy", "symbolic", "A symbolic derivation"),
    "svmqp.teach.explorer": ("matplotlib", "plot", "The explorer"),
}


def require_extra(module: str) -> None:
    """Raise `MissingExtraError` unless the library that `module` needs is installed."""
    library, extra, purpose = NEEDS[module]
    require(library, extra=extra, purpose=purpose)


def lazily(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Return the `__getattr__`, `__dir__` and `__all__` of a package whose names load on first use.

    `homes` gives each name's module inside svmqp. A name that is its own home is that module. A
    name whose library is missing is not listed, so `import *`, `help` and tab completion work.

    >>> lazily("svmqp", {"verify": "pipeline.verification", "errors": "errors"})[2]
    ['errors', 'verify']
    """
    names = sorted(name for name, home in homes.items() if _loadable(f"svmqp.{home}"))

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"svmqp.{homes[name]}")
        value = module if homes[name] == name else getattr(module, name)
        setattr(sys.modules[package], name, value)
        return value

    return load, names.copy, names


def _loadable(module: str) -> bool:
    needed = (need[0] for home, need in NEEDS.items() if f"{module}.".startswith(f"{home}."))
    try:
        return all(map(find_spec, needed))
    except ImportError:
        return False
