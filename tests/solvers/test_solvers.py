import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import svmqp
from svmqp import SVMProblem
from svmqp.errors import InputError, NotCertifiedError
from svmqp.solvers.registry import find_solver, unregister_solver
from svmqp.solvers.smo import smo_steps
from tests.interrupting import interrupted
from tests.samples import PENALTIES, SIX, THREE, blobs, data_for, installed

PAIRS = [
    (name, form) for name in installed([*SIX, "newton", "smo"]) for form in find_solver(name).forms
]


def stored(penalty, storage):
    X, y = data_for(penalty, 30)
    if storage == "sparse":
        X = sparse.hstack([X, sparse.random_array((30, 3000), density=0.001, rng=0)])
    return SVMProblem(X, y, kernel="rbf" if storage == "rbf" else "linear", **PENALTIES[penalty])


@pytest.mark.parametrize(("solver", "form"), PAIRS)
@pytest.mark.parametrize("storage", ["dense", "sparse", "rbf"])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_every_solver_gives_the_same_clean_answer(penalty, storage, solver, form, capfd):
    problem = stored(penalty, storage)
    solution, best = svmqp.solve(problem, form, solver.upper()), svmqp.solve(problem)
    assert (solution.solver, solution.form) == (solver, form)
    assert solution.support.tolist() == best.support.tolist()
    assert solution.b == pytest.approx(best.b, abs=1e-9)
    assert solution.objective == pytest.approx(best.objective, rel=1e-10)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("solver", "form"), PAIRS)
def test_raw_answers_agree_on_the_sign_of_b(solver, form):
    solution = svmqp.solve(SVMProblem(*THREE), form, solver, raw=True, tol=1e-7, time_limit=20)
    assert solution.b == pytest.approx(-2, abs=1e-2)
    assert len(solution.steps) == 1


def test_raw_returns_a_poor_answer_uncertified():
    solution = svmqp.solve(
        SVMProblem(*blobs(), 1), solver="scs", raw=True, options={"max_iters": 5}
    )
    assert not solution.ok
    assert solution.certificate.relative_gap > 1e-3


@pytest.mark.parametrize("solver", installed(["osqp", "ecos", "clarabel", "scs", "piqp", "smo"]))
def test_tol_reaches_the_solver(solver):
    problem = SVMProblem(*blobs(), 1, kernel="rbf")
    loose, tight = (svmqp.solve(problem, solver=solver, raw=True, tol=tol) for tol in (0.1, 1e-9))
    assert loose.iterations < tight.iterations


@pytest.mark.parametrize("solver", ["clarabel", "highs", "osqp", "scs", "newton"])
def test_an_unknown_option_is_bad_input(solver):
    with pytest.raises(InputError, match="speed"):
        svmqp.solve(SVMProblem(*THREE), solver=solver, options={"speed": 1})


def test_an_unknown_solver_or_pairing_is_refused():
    with pytest.raises(InputError, match="clarabel"):
        svmqp.solve(SVMProblem(*THREE), solver="quick")
    with pytest.raises(InputError, match="only the dual"):
        svmqp.verify(SVMProblem(*THREE), solver="smo")


class Fixed:
    forms = ("primal", "dual")

    def __init__(self, name, answer):
        self.name, self.answer = name, answer

    def solve(self, svm, form, settings):
        return self.answer(svm, form)


def by_slsqp(svm, form):
    from scipy.optimize import LinearConstraint, minimize

    rows = svm.y[:, None] * np.column_stack([svm.X, np.ones(svm.n)])
    start = np.zeros(rows.shape[1])
    x = minimize(lambda x: x[:-1] @ x[:-1], start, constraints=LinearConstraint(rows, 1)).x
    return svmqp.Claim(w=x[:-1], b=x[-1])


LIARS = {
    "zeros": lambda svm, form: svmqp.Claim(w=0 * svm.X[0], b=0, alpha=0 * svm.y),
    "zero plane": lambda svm, form: svmqp.Claim(w=0 * svm.X[0], b=0),
    "ones": lambda svm, form: svmqp.Claim(w=-9 + 0 * svm.X[0], b=1, alpha=9 + 0 * svm.y),
    "nan": lambda svm, form: svmqp.Claim(alpha=np.nan * svm.y),
    "short": lambda svm, form: svmqp.Claim(alpha=[1.0]),
    "infeasible": lambda svm, form: svmqp.Claim("infeasible"),
    "crash": lambda svm, form: 1 / 0,
}


@pytest.mark.parametrize("name", LIARS)
@pytest.mark.parametrize("C", [None, 1.0, 1e-9])
@pytest.mark.parametrize("exact", [False, True])
def test_a_solver_that_does_not_solve_is_not_verified(name, C, exact):
    problem, liar = SVMProblem(*THREE, C=C), Fixed(name, LIARS[name])
    result = svmqp.verify(problem, liar, exact=exact)
    assert not result.primal.ok
    assert not result.dual.ok
    assert f"NOT VERIFIED: {name}" in repr(result)
    with pytest.raises(NotCertifiedError) as caught:
        svmqp.solve(problem, solver=liar)
    assert caught.value.solution.solver == name


def test_registered_solvers_join_the_comparison_and_a_failure_is_one_row():
    own = Fixed("slsqp", by_slsqp)
    own.forms = ("primal",)
    svmqp.register_solver(own)
    svmqp.register_solver(Fixed("crash", LIARS["crash"]))
    try:
        table = svmqp.compare_solvers(SVMProblem(*THREE))
    finally:
        unregister_solver("slsqp")
        unregister_solver("crash")
    assert {row.solver for row in table if not row.ok} == {"crash"}
    row = next(row for row in table if row.solver == "slsqp")
    assert row.gap < 1e-12
    assert "ZeroDivisionError" in repr(table)


def test_smo_moves_two_multipliers_a_step_and_ends_at_the_optimum():
    problem = SVMProblem(*blobs(20), 1, kernel="rbf")
    alpha = np.zeros(20)
    for step in smo_steps(problem):
        assert set(np.flatnonzero(step.alpha != alpha)) == {step.i, step.j}
        alpha = step.alpha
    assert svmqp.check_kkt(problem, alpha=alpha, b=step.b).ok


def test_importing_and_small_solves_load_nothing_heavy():
    code = """
import sys, svmqp
assert "numpy" not in sys.modules
problem = svmqp.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], kernel="rbf")
assert svmqp.solve(problem).ok and svmqp.solve(problem, solver="smo").ok
assert not {"numba", "cvxpy"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("solver", ["osqp", "scs"])
def test_ctrl_c_inside_a_solver_stops_the_program(solver):
    code = f"""
import signal, numpy as np, svmqp
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(400, 20))
problem = svmqp.SVMProblem(X, np.arange(400) % 2, 1e6)
svmqp.solve(svmqp.SVMProblem(X[:2], [0, 1]), solver="{solver}")
print("started", flush=True)
try:
    while True:
        svmqp.verify(problem, "{solver}", tol=1e-30)
except KeyboardInterrupt:
    raise SystemExit(130)
"""
    assert interrupted(code, 0.5) == 130
