"""Which public names can be loaded with the libraries that are installed."""

from collections.abc import Iterable
from importlib.util import find_spec

# The optional library without which a public name cannot even be imported.
LIBRARIES = {
    "Program": "sympy",
    "SVMClassifier": "sklearn",
    "derive": "sympy",
    "explore": "matplotlib",
    "plot": "matplotlib",
}


def loadable(names: Iterable[str]) -> list[str]:
    """Return the names that `import *`, `help` and tab completion can fetch without an error.

    >>> loadable(["verify", "solve"])
    ['solve', 'verify']
    """
    return sorted(name for name in names if name not in LIBRARIES or _installed(LIBRARIES[name]))


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:
        return False
