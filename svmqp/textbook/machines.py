"""The primal of each machine, in parameters without values. Nothing here knows a dual."""

from dataclasses import dataclass
from typing import Any, Literal

import cvxpy as cp

# Any sizes do, if they differ: no step of a machine's derivation shows them.
ROWS, FEATURES = 3, 2
MACHINES = ("svm", "svr", "nu_svm", "nu_svr", "one_class")


@dataclass(frozen=True)
class Variant:
    """A machine, the power of its slacks (0 for a hard margin), and what else shapes its primal.

    `scaled` says that a penalised intercept has a scale κ other than 1.
    """

    machine: str = "svm"
    power: Literal[0, 1, 2] = 1
    intercept: str = "free"
    weighted: bool = False
    scaled: bool = False

    @property
    def tube(self) -> bool:
        """Whether the machine is for regression."""
        return self.machine in {"svr", "nu_svr"}

    @property
    def labelled(self) -> bool:
        """Whether each yᵢ is 1 or −1."""
        return self.machine in {"svm", "nu_svm"}


def machine_primal(variant: Variant, n: int = ROWS, d: int = FEATURES) -> cp.Problem:
    """Return the primal. Each constraint's label names its multiplier."""
    machine, stars = variant.machine, ("", "*") if variant.tube else ("",)
    X, y = cp.Parameter((n, d), name="X"), cp.Parameter(n, name="y")
    C, nu, kappa = (cp.Parameter(name=name, pos=True) for name in ("C", "nu", "kappa"))
    s = cp.Parameter(n, name="s", pos=True)
    S = cp.sum(s) if variant.weighted else cp.Parameter(name="n", pos=True)

    w, b, rho = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(name="rho")
    free = machine == "nu_svr"
    epsilon = cp.Variable(name="epsilon") if free else cp.Parameter(name="epsilon", nonneg=True)
    xi: list[Any] = [cp.Variable(n, name="xi" + star) if variant.power else 0 for star in stars]
    f = X @ w if machine == "one_class" or variant.intercept == "none" else X @ w + b

    objective = cp.sum_squares(w) / 2
    if variant.intercept == "penalised":
        objective += cp.square(b) / 2 / (kappa * kappa if variant.scaled else 1)
    if machine in {"nu_svm", "one_class"}:
        objective -= nu * S * rho
    if free:
        objective += C * nu * S * epsilon
    for slack in xi if variant.power else ():
        loss = cp.square(slack) if variant.power == 2 else slack
        total = s @ loss if variant.weighted else cp.sum(loss)
        objective += total if machine in {"nu_svm", "one_class"} else C * total

    if variant.tube:
        rows = [y - f <= epsilon + xi[0], f - y <= epsilon + xi[1]]
    else:
        margin: Any = 1 if machine == "svm" else rho
        rows = [(cp.multiply(y, f) if variant.labelled else f) >= margin - xi[0]]
    constraints = [row.set_label("alpha" + star) for row, star in zip(rows, stars, strict=True)]
    if variant.power == 1:
        constraints += [(z >= 0).set_label("mu" + star) for z, star in zip(xi, stars, strict=True)]
    return cp.Problem(cp.Minimize(objective), constraints)
