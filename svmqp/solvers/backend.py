"""Run any cvxpy problem on a named solver: silently, within limits, and open to Ctrl-C."""

import ctypes
import io
import os
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp

from svmqp.errors import InputError

# Far below the solvers' defaults, which call many solvable SVMs infeasible.
INFEASIBILITY_TOLERANCE = 1e-15


@dataclass(frozen=True)
class Dialect:
    """A solver's own names for accuracy and time, and the options that make it more careful."""

    tolerances: tuple[str, ...] = ()
    time_limit: str | None = None
    careful: Mapping[str, Any] = field(default_factory=dict)
    smallest_tolerance: float = 0.0
    prints: bool = True


def _strict(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, INFEASIBILITY_TOLERANCE)


DIALECTS = {
    "OSQP": Dialect(
        ("eps_abs", "eps_rel"),
        "time_limit",
        {**_strict("eps_prim_inf", "eps_dual_inf"), "max_iter": 100_000},
    ),
    "ECOS": Dialect(("abstol", "reltol", "feastol"), None, {"max_iters": 300}),
    "CLARABEL": Dialect(
        ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
        "time_limit",
        _strict("tol_infeas_abs", "tol_infeas_rel"),
        prints=False,
    ),
    "SCS": Dialect(("eps_abs", "eps_rel"), "time_limit_secs", _strict("eps_infeas")),
    "HIGHS": Dialect(
        ("primal_feasibility_tolerance", "dual_feasibility_tolerance"),
        "time_limit",
        smallest_tolerance=1e-10,
    ),
    "PIQP": Dialect(
        ("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"),
        None,
        _strict("eps_primal_inf", "eps_dual_inf"),
    ),
    "DAQP": Dialect(("primal_tol",)),
    "CVXOPT": Dialect(("abstol", "reltol", "feastol")),
}

# Redirecting output and filtering warnings change the whole process, and cvxpy is not thread-safe.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Run:
    """What a solver said. A failure has a status that begins with "error"."""

    status: str
    iterations: int | None
    seconds: float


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

    `careful` adds the settings that keep a solver from giving up early. Solvers with no time
    limit of their own stop at their iteration limit.
    """
    name, start = solver.upper(), time.perf_counter()
    settings = {**_translate(name, tol, time_limit, careful), **(options or {})}
    prints = DIALECTS.get(name, Dialect()).prints
    with _ONE_AT_A_TIME, _silence(prints and not settings.get("verbose")) as printed:
        try:
            problem.solve(solver=name, **{"warm_start": False, **settings})
            status, iterations = problem.status, problem.solver_stats.num_iters
        except Exception as error:  # Solvers fail with many types of exception.
            if _was_interrupted(name, error, printed.getvalue()):
                raise KeyboardInterrupt from None
            _blame_options(name, error, options or {})
            reason = str(error).partition(" Try another solver")[0] or type(error).__name__
            status, iterations = f"error: {' '.join(reason.split())[:200]}", None
    return Run(status, iterations, time.perf_counter() - start)


def _translate(
    name: str, tol: float | None, time_limit: float | None, careful: bool
) -> dict[str, Any]:
    dialect = DIALECTS.get(name, Dialect())
    settings = dict(dialect.careful) if careful else {}
    if tol is not None:
        settings.update(dict.fromkeys(dialect.tolerances, max(tol, dialect.smallest_tolerance)))
    if time_limit is not None and dialect.time_limit:
        settings[dialect.time_limit] = max(float(time_limit), 1e-6)
    return settings


def _blame_options(name: str, error: Exception, options: Mapping[str, Any]) -> None:
    message = f"{error} {error.__cause__ or ''}"
    if any(option in message for option in options):
        raise InputError(f"{name.lower()} refused an option: {message.strip()}") from None


def _was_interrupted(name: str, error: Exception, printed: str) -> bool:
    """OSQP, SCS and ECOS catch Ctrl-C themselves, and cvxpy reports that as any other failure."""
    if "interrupted" in printed.lower():
        return True
    trace = error.__traceback__
    while trace is not None and name == "ECOS":
        for value in trace.tb_frame.f_locals.values():
            if isinstance(value, dict) and isinstance(value.get("info"), dict):
                return bool(value["info"].get("exitFlag") == -4)
        trace = trace.tb_next
    return False


@contextmanager
def _silence(active: bool) -> Iterator[io.StringIO]:
    """Hide warnings, and what solvers print from Python or from C."""
    printed = io.StringIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if not active:
            yield printed
            return
        with _closed(1), _closed(2), redirect_stdout(printed):
            yield printed


@contextmanager
def _closed(descriptor: int) -> Iterator[None]:
    _flush()
    try:
        saved = os.dup(descriptor)
    except OSError:  # There is no such stream to protect.
        yield
        return
    try:
        with open(os.devnull, "wb", buffering=0) as sink:
            os.dup2(sink.fileno(), descriptor)
        yield
    finally:
        _flush()
        os.dup2(saved, descriptor)
        os.close(saved)


_LIBC = ctypes.CDLL(None) if os.name == "posix" else None


def _flush() -> None:
    with suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    if _LIBC is not None:
        _LIBC.fflush(None)
