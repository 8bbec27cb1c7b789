"""Any solver that cvxpy knows, on either textbook form."""

from dataclasses import dataclass

import numpy as np

from svmqp.builders.dual import build_dual
from svmqp.builders.primal import build_primal
from svmqp.core.instance import FORMS, Form, Instance
from svmqp.core.memory import require_memory
from svmqp.solvers.backend import run_cvxpy
from svmqp.solvers.protocol import Claim, Settings

# Enough for the answer to show its active set. Tighter tolerances fail more often than they help.
DEFAULT_TOLERANCE = {"osqp": 1e-7, "scs": 1e-7, "clarabel": 1e-8, "ecos": 1e-8, "piqp": 1e-8}
# These stop on the gap relative to the whole objective, which a few heavy rows can swamp.
INTERIOR_POINT = ("clarabel", "ecos", "piqp")
LIGHTEST = 1e-5
# HiGHS and SCS can run for ever on a small problem, so every run has a limit that grows with it.
BASE_SECONDS = 3.0
SECONDS_PER_ENTRY = 3e-4
# Peak memory of cvxpy and a solver, per stored entry of X.
BYTES_PER_ENTRY = 300


@dataclass(frozen=True)
class CvxpySolver:
    """Builds the form that is asked for, and hands it to the named solver."""

    name: str
    forms: tuple[Form, ...] = FORMS

    def solve(self, svm: Instance, form: Form, settings: Settings) -> Claim:
        """Solve the textbook form of `svm`."""
        entries = getattr(svm.space, "entries", svm.n**2) + svm.n
        require_memory(
            BYTES_PER_ENTRY * entries,
            f"A cvxpy problem with {svm.n:,} rows",
            'Leave screening on and raw off, or use solver="auto".',
        )
        model = build_primal(svm) if form == "primal" else build_dual(svm)
        limit = settings.time_limit
        run = run_cvxpy(
            model.problem,
            self.name,
            tol=settings.tol if settings.raw else self._tolerance(svm, settings.tol),
            time_limit=BASE_SECONDS + SECONDS_PER_ENTRY * entries if limit is None else limit,
            options=settings.options,
            careful=not settings.raw,
        )
        w, b, alpha = model.values()
        if w is None:
            return Claim(run.status, iterations=run.iterations)
        if not svm.space.linear and form == "dual":
            w, b = None, b if svm.space.factor().anchor is None else None
        return Claim(run.status, w, b, alpha, run.iterations)

    def _tolerance(self, svm: Instance, asked: float | None) -> float | None:
        tol = asked or DEFAULT_TOLERANCE.get(self.name)
        if tol is None or self.name not in INTERIOR_POINT or svm.penalty == "hard":
            return tol
        return tol * float(np.clip(svm.costs.min() / svm.costs.mean(), LIGHTEST, 1))
