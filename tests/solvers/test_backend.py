import json
import os
import sys
import threading
import warnings

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain

import svmqp
from svmqp.cli.main import main
from svmqp.solvers.backend import DIALECTS, run_cvxpy
from tests.hard_cases import load_case
from tests.interrupting import interrupted
from tests.samples import SIX, THREE, installed


def primal(case=None):
    problem = load_case(case).problem() if case else svmqp.SVMProblem(*THREE)
    return svmqp.build_primal(problem).problem


@pytest.mark.parametrize("solver", installed(SIX))
def test_another_thread_is_heard_while_a_solver_runs(solver, monkeypatch, capfd):
    def speak():
        sys.stdout.write("printed")
        os.write(2, b"written")
        warnings.warn("warned", stacklevel=1)

    def with_company(*arguments, solve=SolvingChain.solve_via_data):
        thread = threading.Thread(target=speak)
        thread.start()
        thread.join()
        return solve(*arguments)

    monkeypatch.setattr(SolvingChain, "solve_via_data", with_company)
    with pytest.warns(UserWarning, match="warned"):
        assert run_cvxpy(primal(), solver).status == "optimal"
    out, err = capfd.readouterr()
    assert "printed" in out
    assert "written" in err


@pytest.mark.parametrize("solver", installed(SIX))
def test_no_solver_speaks_when_no_constraint_is_active(solver, capfd):
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - 1)), [x >= -5])
    assert run_cvxpy(problem, solver).status == "optimal"
    assert capfd.readouterr() == ("", "")


def test_json_stays_clean_when_a_solver_prints(tmp_path, monkeypatch, capfd):
    def loudly(chain, problem, data, warm, verbose, options, solve=SolvingChain.solve_via_data):
        return solve(chain, problem, data, warm, True, options)

    monkeypatch.setattr(SolvingChain, "solve_via_data", loudly)
    (tmp_path / "three.csv").write_text("3,3,1\n4,3,1\n1,1,-1\n")
    for solver in ("scs", "osqp"):
        assert main(["verify", str(tmp_path / "three.csv"), "--solver", solver, "--json"]) == 0
        out, err = capfd.readouterr()
        assert json.loads(out)["ok"]
        assert solver.upper() in err


def test_osqp_still_polishes():
    problem = primal()
    run_cvxpy(problem, "osqp", tol=1e-3)
    assert problem.value == pytest.approx(0.25, abs=1e-12)


def test_warnings_of_cvxpy_are_not_raised():
    x, p = cp.Variable((2, 2, 2)), cp.Parameter(value=2.0)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - p * p)), [x <= 1])
    assert run_cvxpy(problem, "osqp", options={"max_iter": 1}).status == "user_limit"
    assert run_cvxpy(problem, "clarabel").status == "optimal"
    assert np.allclose(x.value, 1)


@pytest.mark.parametrize(("solver", "limit"), [("highs", 20_000), ("scs", 100_000)])
def test_a_stalled_solver_stops_at_the_same_iteration_without_a_clock(solver, limit):
    builders = (svmqp.build_primal, svmqp.build_dual)
    problem = load_case("mixed_scales_soft").problem()
    first, second = (
        [run_cvxpy(build(problem).problem, solver, tol=1e-30, careful=True) for build in builders]
        for _ in range(2)
    )
    assert [run.iterations for run in first] == [run.iterations for run in second]
    assert 10_000 <= max(run.iterations or 0 for run in first) <= limit


def test_every_dialect_has_an_iteration_limit():
    assert all(dialect.iterations(10) for dialect in DIALECTS.values())


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("solver", installed(["ecos"]))
def test_ctrl_c_inside_ecos_is_a_keyboard_interrupt(solver):
    code = f"""
import signal, numpy as np, svmqp
from svmqp.solvers.backend import run_cvxpy
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(1000, 60))
problem = svmqp.build_primal(svmqp.SVMProblem(X, np.arange(1000) % 2, 1)).problem
run_cvxpy(problem, "{solver}", options={{"max_iters": 1}})
print("started", flush=True)
try:
    while True:
        assert run_cvxpy(problem, "{solver}").status.startswith("optimal")
except KeyboardInterrupt:
    raise SystemExit(130)
"""
    assert interrupted(code, 0.2) == 130
