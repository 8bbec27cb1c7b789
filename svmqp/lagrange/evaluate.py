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
        requirements = node._domain()
        self._note_breaches(node, requirements)
        for edge, bounded in (r.args for r in requirements if isinstance(r, Inequality)):
            for index, arg in enumerate(node.args):
                if arg is bounded:
                    values[index] = np.maximum(values[index], edge.value)
        try:
            return dense(node.numeric(values))
        except (np.linalg.LinAlgError, ValueError):  # A singular or non-finite matrix.
            return np.full(node.shape, np.nan)

    def _with_inner_problem(self, atom: cp.Expression) -> Array:
        """These atoms read the variables themselves, and assert that they are in the domain."""
        try:
            return np.full(atom.shape, np.nan) if self.substitutes else dense(atom.value)
        except AssertionError:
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
