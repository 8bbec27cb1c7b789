"""Say where a residual is worst, in terms of the user's own variables and constraints."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from svmqp.check.condition import Condition
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.convexity import describe
from svmqp.lagrange.standard import StandardForm


@dataclass(frozen=True)
class Places:
    """Turns a vector of residuals into a `Condition` that names the largest."""

    problem: cp.Problem
    form: StandardForm
    tol: float

    def worst_row(self, name: str, statement: str, residuals: Array) -> Condition:
        """Name the constraint, given one residual for the first row of each cone."""
        if not residuals.any():
            return Condition(name, statement, 0.0, self.tol)
        row = int(np.argmax(residuals))
        block = next(block for block in self.form.blocks if row < block.rows.stop)
        if block.position is None:
            columns = self.form.A[block.rows].indices
            owner = self._owner_of_column(columns[0])[0] if columns.size else "a constant"
            note = f"an attribute or an atom of {owner}"
        else:
            note = describe(self.problem.constraints[block.position], block.position)
        line = int(np.flatnonzero(block.cone.rows[:, 0] == row)[0])
        place = line if len(block.cone.rows) > 1 else None
        return Condition(name, statement, float(residuals[row]), self.tol, place, note)

    def worst_column(self, name: str, statement: str, residuals: Array) -> Condition:
        """Name the variable, given one residual for each column."""
        column = int(np.argmax(residuals))
        owner, place = self._owner_of_column(column) if residuals.any() else ("", None)
        return Condition(name, statement, float(residuals.max()), self.tol, place, owner)

    def worst_entry(self, name: str, statement: str, residuals: Array) -> Condition:
        """Name the variable, given one residual for each entry of the user's variables."""
        if not residuals.any():
            return Condition(name, statement, 0.0, self.tol)
        entry = int(np.argmax(residuals))
        owner, place = self._owner_of_entry(entry)
        note = f"the structure of {owner}"
        return Condition(name, statement, float(residuals[entry]), self.tol, place, note)

    def largest_in(self, expression: cp.Expression, column_sizes: Array) -> float:
        """Return the largest size among the variables that `expression` uses."""
        used = {variable.id for variable in expression.variables()}
        mask = np.repeat(
            [variable.id in used for variable in self.form.variables], self.form.entry_counts
        )
        return float(np.max((abs(self.form.E) @ column_sizes)[mask], initial=0))

    def _owner_of_column(self, column: int) -> tuple[str, int | None]:
        entries = self.form.E[:, [column]].nonzero()[0]
        return self._owner_of_entry(entries[0]) if entries.size else ("an atom's argument", None)

    def _owner_of_entry(self, entry: int) -> tuple[str, int | None]:
        stops = np.cumsum(self.form.entry_counts)
        index = int(np.searchsorted(stops, entry, side="right"))
        variable = self.form.variables[index]
        place = int((entry - stops[index]) % variable.size) if variable.size > 1 else None
        return f"variable {variable.name()}", place
