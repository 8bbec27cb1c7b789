"""Evaluate a cvxpy expression, and note where the point leaves an atom's domain.

cvxpy evaluates `inv_pos(-1)` as −1 and `entr(-1e-15)` as −∞. Here an argument below its domain is
raised to the edge, and how far it was outside is judged with the other residuals.
"""

from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.perspective import PerspectiveAtom
from cvxpy.atoms.suppfunc import SuppFuncAtom
from cvxpy.constraints import Inequality
from cvxpy.transforms.indicator import indicator
from cvxpy.transforms.partial_optimize import PartialProblem

from svmqp.core.matrix_space import dense
from svmqp.lagrange.arrays import Array


@dataclass(frozen=True)
class Evaluator:
    """Evaluates at the variables' own values, or at `substitutes`, keyed by `id(variable)`.

    `outside` collects each atom whose domain is broken, with the violation.
    """

    substitutes: dict[int, cp.Constant] = field(default_factory=dict)
    outside: list[tuple[cp.Expression, float]] = field(default_factory=list)

    def value(self, node: Any) -> Array:
        """Return the expression's value, with NaN where it has none."""
        if isinstance(node, indicator):
            self._note_breaches(node, node.args)
            return np.zeros(())
        if isinstance(node, PartialProblem):
            self._note_breaches(node, node.args[0].constraints)
            return self.value(node.args[0].objective.expr)
        if not node.args or node.is_affine():
            return dense((node.tree_copy(self.substitutes) if self.substitutes else node).value)
        if isinstance(node, PerspectiveAtom | SuppFuncAtom):
            return self._with_inner_problem(node)
        values = [arg.value if arg.is_constant() else self.value(arg) for arg in node.args]
        try:
            return dense(node.numeric(self._within_domain(node, values)))
        except (np.linalg.LinAlgError, ValueError):  # A singular or non-finite matrix.
            return np.full(node.shape, np.nan)

    def _within_domain(self, atom: Any, values: list[Any]) -> list[Any]:
        """Constants have no domain, so that of the atom at constants is the atom's own."""
        pairs = zip(atom.args, values, strict=True)
        args = [arg if arg.is_constant() else cp.Constant(value) for arg, value in pairs]
        requirements = atom.copy(args).domain
        self._note_breaches(atom, requirements)
        for edge, bounded in (r.args for r in requirements if isinstance(r, Inequality)):
            for index, arg in enumerate(args):
                if arg is bounded:
                    values[index] = np.maximum(values[index], edge.value)
        return values

    def _with_inner_problem(self, atom: cp.Expression) -> Array:
        """These atoms assert that they are in the domain, and read their arguments themselves."""
        values = [self.value(arg) for arg in atom.args]
        try:
            if isinstance(atom, SuppFuncAtom):
                return dense(atom.copy([cp.Constant(values[0])]).value)
            return dense(atom.numeric(values)).reshape(atom.shape)
        except (AssertionError, ValueError):
            return np.full(atom.shape, np.nan)

    def _note_breaches(self, atom: cp.Expression, requirements: list[Any]) -> None:
        for requirement in [] if self.substitutes else requirements:
            if isinstance(requirement, Inequality):
                violation = np.max(Evaluator().value(requirement.expr), initial=0)
            elif all(np.isfinite(dense(arg.value)).all() for arg in requirement.args):
                violation = requirement.violation()
            else:
                violation = np.inf
            if not violation <= 0:
                self.outside.append((atom, float(violation)))
