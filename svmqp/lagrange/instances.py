"""Small data sets that cover the regimes in which a wrong dual can hide, and smaller copies."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.errors import InputError
from svmqp.lagrange.arrays import Array

# None is 1, where C, C² and 1/C coincide. The ends put every row, or almost none, at its bound.
PENALTIES = (0.002, 0.03, 0.4, 3.0, 40.0, 700.0, 1e6)
# Values for a builder's other parameters, by name. Any other name gets those of ε.
EPSILONS = (0.1, 0.02, 0.35, 0.7)
SHARES = (0.2, 0.05, 0.45, 0.11, 0.8)
VALUES: dict[str, Sequence[float]] = {"nu": SHARES, "ν": SHARES, "tau": SHARES, "l1_ratio": SHARES}
VALUES |= dict.fromkeys(("epsilon", "eps", "ε"), EPSILONS)


@dataclass(frozen=True, eq=False)
class TrialInput:
    """One input to the user's two functions. It unpacks to X, y, C and any further parameters."""

    X: Any
    y: Any
    parameters: dict[str, Any]
    regime: str = field(default="", kw_only=True)
    real_targets: bool = field(default=False, kw_only=True)

    @property
    def C(self) -> Any:
        """The first parameter."""
        return next(iter(self.parameters.values()), None)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y, *self.parameters.values()))

    def __str__(self) -> str:
        values = [f"{name} = {value}" for name, value in self.parameters.items()]
        return f"{self.regime} ({', '.join(['×'.join(map(str, np.shape(self.X))), *values])})"

    def passed_to(self, builder: Callable[..., Any]) -> Any:
        """Call the builder on a copy: by name where it has the same names, and else in order."""
        X, y, *values = deepcopy(tuple(self))
        named = {p.name for p in _after_data(builder) if p.kind is not p.POSITIONAL_ONLY}
        if named >= set(self.parameters):
            return builder(X, y, **dict(zip(self.parameters, values, strict=True)))
        return builder(X, y, *values)


def parameter_values(
    builder: Callable[..., Any], chosen: Mapping[str, Any]
) -> dict[str, Sequence[Any]]:
    """Return the values to try for each parameter after X and y.

    The first is a penalty unless its name says otherwise. Later ones with a default keep it.
    """
    values: dict[str, Any] = {}
    for place, each in enumerate(_after_data(builder)):
        if place == 0 or each.default is each.empty or each.name in chosen:
            is_penalty = place == 0 or each.name == "C"
            values[each.name] = VALUES.get(each.name, PENALTIES if is_penalty else EPSILONS)
    values |= {name: np.atleast_1d(own).tolist() for name, own in chosen.items()}
    if not all(values.values()):
        raise InputError("Each entry of parameters needs at least one value.")
    return values


def _after_data(builder: Callable[..., Any]) -> list[inspect.Parameter]:
    """A builder that takes *args is taken to want C."""
    found = list(inspect.signature(builder).parameters.values())
    named = [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    if len(named) < 3 and any(each.kind is each.VAR_POSITIONAL for each in found):
        return [inspect.Parameter("C", inspect.Parameter.POSITIONAL_ONLY)]
    return named[2:]


def generated(seed: int, values: Mapping[str, Sequence[Any]]) -> list[TrialInput]:
    """Return each regime at each value of the first parameter, with the others in turn.

    These have labels ±1. After them come two with real targets for each value.
    """
    rng = np.random.default_rng(seed)

    def blobs(plus: int, minus: int, d: int, distance: float) -> tuple[Array, Array]:
        y = rng.permutation(np.repeat([1.0, -1.0], [plus, minus]))
        X = rng.normal(size=(len(y), d))
        X[:, 0] = y * (distance + np.abs(X[:, 0])) if distance > 0 else X[:, 0] - distance * y
        return X @ np.linalg.qr(rng.normal(size=(d, d)))[0], y

    def setting(turn: int) -> dict[str, Any]:
        made = len(labelled) + len(real)
        places = [turn, *(made // k + turn for k in range(1, len(values)))]
        return {
            name: own[k % len(own)] for (name, own), k in zip(values.items(), places, strict=False)
        }

    labelled: list[TrialInput] = []
    real: list[TrialInput] = []
    for turn in range(max(map(len, values.values()), default=1)):
        X, y = blobs(7, 6, 2, -0.6)
        regimes = {
            "overlapping": blobs(9, 8, 3, -0.5),
            "separable": blobs(6, 6, 2, 0.7),
            "mostly positive": blobs(16, 3, 2, -0.8),
            "mostly negative": blobs(2, 13, 3, 0.2),
            "wide": blobs(3, 4, 12, -0.3),
            "many rows": blobs(45, 55, 4, -0.7),
            "off-centre": (X + np.array([12.0, -7.0]), y),
            "small features": (X / 20, y),
            "large features": (X * 15, y),
            "contradictory rows": (np.vstack([X, X[:4]]), np.concatenate([y, -y[:2], y[2:4]])),
        }
        for regime, data in regimes.items():
            labelled.append(TrialInput(*data, setting(turn), regime=regime))
        for regime, shape, level in (("real targets", (14, 3), 0), ("raised targets", (6, 8), 5)):
            X = rng.normal(size=shape)
            y = level + X @ rng.normal(size=shape[1]) + rng.normal(size=len(X))
            real.append(TrialInput(X, y, setting(turn), regime=regime, real_targets=True))
    return labelled + real


def given(instances: Any, builder: Callable[..., Any]) -> list[TrialInput]:
    """Return the user's (X, y, C, …) tuples, with lists made into arrays."""
    names = [each.name for each in _after_data(builder)]
    try:
        tuples = [(_array(X), _array(y), rest) for X, y, *rest in instances]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"instances must be a list of (X, y, C, …) tuples, even for one instance: {error}."
        ) from error
    if not tuples:
        raise InputError("instances is empty. Leave it out to use generated instances.")
    return [
        TrialInput(
            X,
            y,
            dict(zip(chain(names, map(str, count(len(names) + 3))), rest, strict=False)),
            regime=f"instance {i}",
        )
        for i, (X, y, rest) in enumerate(tuples)
    ]


def simpler(instance: TrialInput) -> Iterator[TrialInput]:
    """Yield simpler instances, the boldest first: fewer rows, fewer columns, rounder numbers."""
    X, y = instance.X, instance.y
    if np.ndim(X) != 2 or np.shape(y) != X.shape[:1]:
        return
    classes = min(len(np.unique(y)), 2)
    for rows in _subsets(X.shape[0]):
        if len(np.unique(y[rows])) >= classes:
            yield replace(instance, X=X[rows], y=y[rows])
    for columns in _subsets(X.shape[1]):
        yield replace(instance, X=X[:, columns])
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        for decimals in range(3):
            if np.array_equal(X.round(decimals), X):
                break
            yield replace(instance, X=X.round(decimals) + 0.0)


def _array(value: Any) -> Any:
    if sp.issparse(value):
        return value.tocsr()
    return None if value is None else np.asarray(value)


def _subsets(size: int) -> Iterator[Array]:
    """Yield the indices without each half, then without each quarter, and so on."""
    width = size // 2
    while width:
        for start in range(0, size, width):
            yield np.r_[0:start, start + width : size]
        width //= 2
