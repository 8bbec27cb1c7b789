"""Run any cvxpy problem on a named solver: within limits, and open to Ctrl-C.

The process's streams belong to every thread, so solvers are kept quiet by their own options.
"""

import threading
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.errors import InputError

# Far below the solvers' defaults, which call many solvable SVMs infeasible.
INFEASIBILITY_TOLERANCE = 1e-15
# A multiplier of OSQP's above this is not rounding noise, so its constraint is active.
ACTIVE_MULTIPLIER = 1e-10
# Options that are cvxpy's and not the solver's.
COMPILER_OPTIONS = ("canon_backend", "enforce_dpp", "ignore_dpp")


@dataclass(frozen=True)
class SolverOptions:
    """A solver's own names for accuracy and time, and the options that make it more careful.

    `iterations` gives the options that end every run, from the number of variables and
    constraints. `interrupted` reads a raw result: some solvers catch Ctrl-C themselves.
    """

    tolerances: tuple[str, ...] = ()
    time_limit: str | None = None
    iterations: Callable[[int], Mapping[str, int]] = lambda size: {}
    careful: Mapping[str, Any] = field(default_factory=dict)
    smallest_tolerance: float = 0.0
    interrupted: Callable[[Any], bool] = lambda result: False


def _strict(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, INFEASIBILITY_TOLERANCE)


def _highs_iterations(size: int) -> dict[str, int]:
    """An active-set method changes one constraint a step, so its limit grows with the problem."""
    return dict.fromkeys(("qp_iteration_limit", "simplex_iteration_limit"), 10_000 + 20 * size)


DIALECTS = {
    "OSQP": SolverOptions(
        ("eps_abs", "eps_rel"),
        "time_limit",
        lambda size: {"max_iter": 10_000},
        {**_strict("eps_prim_inf", "eps_dual_inf"), "max_iter": 100_000},
        interrupted=lambda result: result.info.status_val == 10,  # OSQP_SIGINT
    ),
    "ECOS": SolverOptions(
        ("abstol", "reltol", "feastol"),
        None,
        lambda size: {"max_iters": 100},
        {"max_iters": 300},
        interrupted=lambda result: result["info"]["exitFlag"] == -4,  # ECOS_SIGINT
    ),
    "CLARABEL": SolverOptions(
        ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
        "time_limit",
        lambda size: {"max_iter": 200},
        _strict("tol_infeas_abs", "tol_infeas_rel"),
    ),
    "SCS": SolverOptions(
        ("eps_abs", "eps_rel"),
        "time_limit_secs",
        lambda size: {"max_iters": 100_000},
        _strict("eps_infeas"),
        interrupted=lambda result: result["info"]["status_val"] == -5,  # SCS_SIGINT
    ),
    "HIGHS": SolverOptions(
        # Its regularisation moves a large b or α, so that too must shrink with the tolerance.
        ("primal_feasibility_tolerance", "dual_feasibility_tolerance", "qp_regularization_value"),
        "time_limit",
        _highs_iterations,
        smallest_tolerance=1e-10,
    ),
    "PIQP": SolverOptions(
        ("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"),
        None,
        lambda size: {"max_iter": 250},
        _strict("eps_primal_inf", "eps_dual_inf"),
    ),
    "DAQP": SolverOptions(("primal_tol",), None, lambda size: {"iter_limit": 10_000}),
    "CVXOPT": SolverOptions(("abstol", "reltol", "feastol"), None, lambda size: {"max_iters": 100}),
}

# cvxpy is not thread-safe, and some solvers keep their options and signal handlers in globals.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Run:
    """What a solver said. A failure has a status that begins with "error".

    Of the `seconds`, `own_seconds` were the solver's, and the rest were cvxpy's.
    """

    status: str
    iterations: int | None
    seconds: float
    own_seconds: float


def run_cvxpy(
    problem: cp.Problem,
    solver: str,
    *,
    tol: float | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    careful: bool = False,
) -> Run:
    """Solve `problem` in place. `options` are the solver's own, and win over the rest.

    `careful` adds the settings that keep a solver from giving up early. Every run has an
    iteration limit, so without `time_limit` the clock decides nothing.
    """
    name, start, spent = solver.upper(), time.perf_counter(), list[float]()
    size = sum(part.size for part in (*problem.variables(), *problem.constraints))
    settings = {**_translate(name, size, tol, time_limit, careful), **(options or {})}
    # cvxpy files its warnings under the calling module, so this hides nobody else's.
    warnings.filterwarnings("ignore", module=rf"{__name__}\Z")
    with _ONE_AT_A_TIME, np.errstate(all="ignore"):
        try:
            status, iterations = _solve(problem, name, settings, spent)
        except Exception as error:  # Solvers fail with many types of exception.
            _blame_options(name, error, options or {})
            reason = (
                str(error).partition(" Try another solver")[0].rstrip(".") or type(error).__name__
            )
            status, iterations = f"error: {' '.join(reason.split())[:200]}", None
    return Run(status, iterations, time.perf_counter() - start, sum(spent))


def _translate(
    name: str, size: int, tol: float | None, time_limit: float | None, careful: bool
) -> dict[str, Any]:
    dialect = DIALECTS.get(name, SolverOptions())
    settings: dict[str, Any] = {**dialect.iterations(size), **(dialect.careful if careful else {})}
    if tol is not None:
        settings.update(dict.fromkeys(dialect.tolerances, max(tol, dialect.smallest_tolerance)))
    if time_limit is not None and dialect.time_limit:
        settings[dialect.time_limit] = max(float(time_limit), 1e-6)
    return settings


def _solve(
    problem: cp.Problem, name: str, settings: dict[str, Any], spent: list[float]
) -> tuple[str, int | None]:
    """Take the steps of `Problem.solve`, which itself reports Ctrl-C as any other failure."""
    warm, verbose = settings.pop("warm_start", False), settings.pop("verbose", False)
    compiling = {key: settings.pop(key) for key in COMPILER_OPTIONS if key in settings}
    data, chain, inverse = problem.get_problem_data(name, solver_opts=settings, **compiling)

    def call(warm: bool, options: Mapping[str, Any]) -> Any:
        start = time.perf_counter()
        result = chain.solve_via_data(problem, data, warm, verbose, dict(options))
        spent.append(time.perf_counter() - start)
        if DIALECTS.get(name, SolverOptions()).interrupted(result):
            raise KeyboardInterrupt
        return result

    if name == "OSQP" and not {"polish", "polishing"} & set(settings):
        result = _polished_quietly(call, warm, settings)
    else:
        result = call(warm, settings)
    problem.unpack_results(result, chain, inverse)
    return problem.status, problem.solver_stats.num_iters


def _polished_quietly(
    call: Callable[[bool, Mapping[str, Any]], Any], warm: bool, settings: Mapping[str, Any]
) -> Any:
    """OSQP prints a line if it polishes with no constraint active, so look before it does."""
    rough = call(warm, {**settings, "polishing": False})
    if rough.info.status != "solved" or not (abs(rough.y) > ACTIVE_MULTIPLIER).any():
        return rough
    limits = {key: settings[key] for key in ("eps_abs", "eps_rel", "max_iter") if key in settings}
    polished = call(True, {**limits, "polishing": True})
    polished.info.iter += rough.info.iter
    return polished if polished.info.status == "solved" else rough


def _blame_options(name: str, error: Exception, options: Mapping[str, Any]) -> None:
    message = f"{error} {error.__cause__ or ''}"
    if any(option in message for option in options):
        raise InputError(f"{name.lower()} refused an option: {message.strip()}") from None
