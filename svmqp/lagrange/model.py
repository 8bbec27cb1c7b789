"""One of the user's problems on its way to a proof, and the proof in the user's terms."""

import math
from collections.abc import Sequence
from functools import cached_property

import cvxpy as cp
import numpy as np

from svmqp.check.condition import Condition
from svmqp.check.conic.verdict import ProposedProof
from svmqp.lagrange.arrays import Array, flat
from svmqp.lagrange.convexity import describe, require_usable
from svmqp.lagrange.evaluate import Evaluator
from svmqp.lagrange.limits import require_small_problem, require_small_program
from svmqp.lagrange.prover import PointFinder
from svmqp.lagrange.running import Clock
from svmqp.lagrange.standard import StandardForm, quietly, slack_parts, standard_form
from svmqp.render import listed, number


class UserModel:
    """A cvxpy problem, its standard form and its prover. The problem itself is never solved."""

    def __init__(
        self,
        problem: cp.Problem,
        tol: float,
        clock: Clock,
        *,
        form: StandardForm | None = None,
        solvers: Sequence[str] = (),
    ) -> None:
        require_usable(problem)
        require_small_problem(problem)
        self.problem, self.tol = problem, tol
        self.form = form or standard_form(problem)
        require_small_program(self.form.program)
        self.prover = PointFinder(self.form.program, self.form.sign, tol, clock, solvers)

    @cached_property
    def enclosure(self) -> ProposedProof:
        """The finished proof. Answers that are to help it must be offered to `prover` first."""
        with quietly():
            return self.prover.finish()

    @property
    def status(self) -> str:
        """What is proved: "optimal", "infeasible", "unbounded" or "unknown"."""
        return self.enclosure.status(self.tol)

    @property
    def groups(self) -> list[Array]:
        """The columns of each variable, the user's and cvxpy's alike."""
        return np.split(np.arange(len(self.form.q)), self.form.starts[1:])

    @cached_property
    def values(self) -> dict[cp.Variable, Array]:
        """Each variable's value at the proof's primal point."""
        point = self.enclosure.point
        return {} if point is None else self.form.variable_values(point)

    @cached_property
    def errors(self) -> dict[cp.Variable, float]:
        """A bound on ‖value − optimum‖ for each variable in which there is curvature."""
        form, stops = self.form, np.cumsum(self.form.entry_counts)
        pickers = [
            form.E[stop - count : stop]
            for stop, count in zip(stops, form.entry_counts, strict=True)
        ]
        found = zip(form.variables, self.enclosure.errors(pickers, form.own), strict=True)
        return {variable: error for variable, error in found if error < math.inf}

    @cached_property
    def involved(self) -> list[cp.Constraint]:
        """The constraints that a proof of infeasibility combines."""
        return [self.problem.constraints[place] for place in self._contradicting if place >= 0]

    def conditions(self, whose: str) -> list[Condition]:
        """Return the requirements on the proof, and on its match with the user's expressions."""
        found = self.enclosure.conditions(self.tol, whose, self._ray_in_words())
        if self.status == "optimal":
            with quietly():
                found.append(self._agreement())
        return found

    def _agreement(self) -> Condition:
        form = self.form
        evaluator = Evaluator({id(v): cp.Constant(value) for v, value in self.values.items()})
        slack = np.zeros(len(form.b))
        for block in form.blocks:
            if block.position is not None:
                parts = slack_parts(form.source.constraints[block.position])
                slack[block.rows] = flat(evaluator.value(part).real for part in parts)
        slack[form.vacuous & (slack > 0)] = 1
        objective = form.sign * evaluator.value(form.source.objective.expr).real.item()
        return self.enclosure.agreement(objective, slack, ~form.hidden, self.tol)

    @cached_property
    def _contradicting(self) -> list[int]:
        """Their places in the problem, and −1 for the rows of attributes and atoms."""
        z = self.enclosure.proof.contradiction
        if z is None or self.status != "infeasible":
            return []
        used = [block.position for block in self.form.blocks if np.any(z[block.rows] != 0)]
        return sorted({-1 if place is None else place for place in used})

    def _ray_in_words(self) -> str:
        proof, form = self.enclosure.proof, self.form
        if self.status == "infeasible" and proof.contradiction is not None:
            constraints, places = self.problem.constraints, self._contradicting
            names = [describe(constraints[place], place) for place in places if place >= 0]
            names += ["the bounds that variables or atoms bring"] * (-1 in places)
            words = f"an exact ray shows that {listed(names)} cannot hold"
            return words + _as_stored(self.enclosure.fragility, "constants")
        if self.status == "unbounded" and proof.descent is not None:
            moved = form.variable_values((proof.descent != 0).astype(float))
            names = [variable.name() for variable, step in moved.items() if step.any()]
            words = f"along an exact ray in {listed(names)} the objective improves for ever"
            limit = " (a bound of 1e20 or more is no bound)" * bool(form.vacuous.any())
            return f"{words}, and no constraint stops it{limit}" + _as_stored(
                self.enclosure.fragility, "costs"
            )
        return ""


def _as_stored(change: float | None, name: str) -> str:
    """Say so if the ray works only through the data's last digits."""
    if change is None:
        return ""
    return (
        f". That is as stored in float64: a change of {number(change, 2)} in the {name} "
        "would defeat this ray, so look for redundant constraints or variables"
    )
