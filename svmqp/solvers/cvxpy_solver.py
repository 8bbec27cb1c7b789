"""Any solver that cvxpy knows, on either textbook form."""

from dataclasses import dataclass, replace

import numpy as np

from svmqp.builders.dual import build_dual
from svmqp.builders.primal import build_primal
from svmqp.core.instance import FORMS, Form, Instance
from svmqp.core.memory import require_memory
from svmqp.solvers.backend import run_cvxpy
from svmqp.solvers.protocol import Claim, Settings, Traits

# Enough for the answer to show its active set. Tighter tolerances fail more often than they help.
ASKED_FOR = {"osqp": 1e-7, "scs": 1e-7, "clarabel": 1e-8, "ecos": 1e-8, "piqp": 1e-8}
# These stop on the gap relative to the whole objective, which a few heavy rows can swamp.
INTERIOR_POINT = ("clarabel", "ecos", "piqp")
LIGHTEST = 1e-5
# Peak memory of cvxpy and a solver, per stored entry of X.
BYTES_PER_ENTRY = 300


@dataclass(frozen=True)
class CvxpySolver:
    """Builds the form that is asked for, and hands it to the named solver."""

    name: str
    forms: tuple[Form, ...] = FORMS

    @property
    def traits(self) -> Traits:
        """It hands the form to cvxpy."""
        return Traits(cvxpy=True)

    def solve(self, svm: Instance, form: Form, settings: Settings) -> Claim:
        """Solve the textbook form of `svm`."""
        require_memory(
            BYTES_PER_ENTRY * (svm.space.entries + svm.n),
            f"A cvxpy problem with {svm.n:,} rows",
            'Leave screening on and raw off, or use solver="auto".',
        )
        model = build_primal(svm) if form == "primal" else build_dual(svm)
        run = run_cvxpy(
            model.problem,
            self.name,
            tol=settings.tol if settings.raw else self._tolerance(svm, settings.tol),
            time_limit=settings.time_limit,
            options=settings.options,
            careful=not settings.raw,
        )
        w, unknowns, alpha = model.values()
        claim = Claim(run.status, iterations=run.iterations, seconds=run.own_seconds)
        if w is None:
            return claim
        return replace(claim, w=w, b=svm.stated().machine.offsets(unknowns), alpha=alpha)

    def _tolerance(self, svm: Instance, asked: float | None) -> float | None:
        tol = asked or ASKED_FOR.get(self.name)
        if tol is None or self.name not in INTERIOR_POINT or svm.loss.hard:
            return tol
        return tol * float(np.clip(svm.costs.min() / svm.costs.mean(), LIGHTEST, 1))
