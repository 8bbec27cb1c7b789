"""Who is right on the hard cases, of the SVM and of the other machines: `make hard-cases`.

"Right" means both forms within 1e-6 in the objective and 1e-5 in w and the scores, or the right
refusal. "Wrong" is a claim of success that misses by more than 1e-3, or a false claim about
separability or convexity. The rest are failures that say so, or answers between the two.
"""

import time
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.svm import SVC

import svmqp
from benchmarks.peers import coefficients
from svmqp.errors import NotConvexError, NotSeparableError
from tests.hard_cases import MACHINE_NAMES, NAMES, NOT_WRONG, RIGHT, Case, load_case
from tests.samples import SIX, installed

# SVC has no hard margin, so this C stands for it, and it needs a limit in order to end.
HARD_C = 1e10
SVC_ITERATIONS = 5_000_000


def grade(case: Case, claims: list[bool], misses: Callable[[], list[Any]]) -> str:
    """Judge the sides of an answer, each of which claims success or not."""
    if case.expected["status"] != "optimal":
        return "wrong" if any(claims) else "other"
    found = misses()
    if any(
        claim and not (miss <= NOT_WRONG).all() for claim, miss in zip(claims, found, strict=True)
    ):
        return "wrong"
    return "right" if all(claims) and all((miss <= RIGHT).all() for miss in found) else "other"


def by_svmqp(case: Case, solver: str, *, raw: bool = False) -> str:
    """With `raw`, this is plain cvxpy on the textbook forms, taken at the solver's word."""
    status = case.expected["status"]
    try:
        result = svmqp.verify(case.problem(), solver, raw=raw)
    except (NotSeparableError, NotConvexError) as error:
        claimed = "not_convex" if isinstance(error, NotConvexError) else "not_separable"
        if raw and claimed == status == "not_separable":
            return _plain_infeasible(case, solver)
        return "right" if claimed == status else "wrong"
    sides = [result.primal, result.dual]
    if raw and any(side.status in ("infeasible", "unbounded") for side in sides):
        return "wrong"
    claims = [side.status == "optimal" if raw else side.ok for side in sides]
    return grade(case, claims, lambda: [case.misses_of(side) for side in sides])


def _plain_infeasible(case: Case, solver: str) -> str:
    from svmqp.solvers.backend import run_cvxpy

    builders = (svmqp.build_primal, svmqp.build_dual)
    said = [
        run_cvxpy(build(case.problem()).problem, solver, time_limit=3).status for build in builders
    ]
    if "optimal" in said:
        return "wrong"
    return "right" if said == ["infeasible", "unbounded"] else "other"


def by_svc(case: Case) -> str:
    """SVC at a tight tolerance. It cannot state the squared hinge."""
    settings = dict(case.settings)
    if settings.pop("loss") != "hinge":
        return "cannot state"
    problem, weights = case.problem(), settings.pop("sample_weight")
    model = SVC(**settings | {"C": settings["C"] or HARD_C}, tol=1e-8, max_iter=SVC_ITERATIONS)
    model.fit(
        case.X[problem.rows],
        problem.counted(case.y),
        weights and problem.counted(np.array(weights)),
    )
    beta, b = coefficients(model, len(problem.rows), linear=False)
    w = model.coef_[0] if settings["kernel"] == "linear" else None

    def misses() -> list[Any]:
        proof = svmqp.check_kkt(problem, alpha=problem.spread(abs(beta)), b=b)
        return [case.misses(proof.dual_objective, w, model.decision_function(case.X))]

    return grade(case, [model.fit_status_ == 0], misses)


def main() -> None:
    """Print two Markdown tables."""
    warnings.simplefilter("ignore")
    tools: dict[str, Callable[[Case], str]] = {"`verify`": partial(by_svmqp, solver="auto")}
    for name in [*installed(SIX), "newton,smo"]:
        tools[f"`verify`, {name}"] = partial(by_svmqp, solver=name)
    for name in installed(SIX):
        tools[f"plain cvxpy, {name}"] = partial(by_svmqp, solver=name, raw=True)
    print_table("the two-class SVM", NAMES, tools | {"`SVC`": by_svc})
    print_table("the other machines", MACHINE_NAMES, tools)


def print_table(title: str, names: list[str], tools: dict[str, Callable[[Case], str]]) -> None:
    """Grade each tool on the cases of these names."""
    cases = [load_case(name) for name in names]
    print(f"\n{len(cases)} cases of {title}\n")
    print("| tool | right | wrong | neither | slowest case, s |\n|---|---|---|---|---|")
    for label, tool in tools.items():
        counts, slowest = Counter[str](), 0.0
        for case in cases:
            start = time.perf_counter()
            counts[tool(case)] += 1
            slowest = max(slowest, time.perf_counter() - start)
        right = f"{counts['right']} of {len(cases) - counts['cannot state']}"
        print(
            f"| {label} | {right} | {counts['wrong']} | {counts['other']} | {slowest:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
