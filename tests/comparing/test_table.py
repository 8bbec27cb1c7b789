"""The table says what each solver was given and what it spent, by the solver's own count."""

import csv
import io
import math
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

import svmqp
from svmqp import Claim, SVMProblem, compare_solvers
from svmqp.cli.main import main
from svmqp.comparing import cases
from svmqp.comparing.comparison import Comparison, Section
from svmqp.comparing.trial import Trial, repeated
from svmqp.errors import InputError, NotSeparableError
from svmqp.solvers import backend
from svmqp.solvers.registry import find_solver
from tests.machines import VARIANTS, data, stated

THREE = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
XOR = [[0, 0], [2, 2], [0, 2], [2, 0]], [1, 1, -1, -1]


class Counting:
    """Keeps its own books. Its answers are poor until it is asked for a tolerance."""

    name, forms = "counting", ("dual",)

    def __init__(self):
        self.rows, self.iterations = [], 0

    def solve(self, svm, form, settings):
        claim = find_solver("clarabel").solve(svm, form, settings)
        self.rows.append(svm.statement.n)
        self.iterations += claim.iterations
        return Claim(alpha=claim.alpha * (1 if settings.tol else 0.9), iterations=claim.iterations)


@pytest.mark.parametrize(
    ("name", "n", "screening", "repeats"),
    [
        ("svm-none", 900, None, 2),
        ("svm-none", 700, False, 0),
        *((m, 60, True, 1) for m in VARIANTS),
    ],
)
def test_the_table_agrees_with_a_solver_that_counts(name, n, screening, repeats):
    solver, problem = Counting(), stated(name, *data(n))
    table = compare_solvers(problem, solver, screening=screening, repeats=repeats)
    (row,) = table
    assert (row.ok, row.repeats, row.rows) == (True, repeats, n)
    assert row.calls > 1
    assert list(row.rows_given) * (1 + repeats) == solver.rows
    assert row.iterations * (1 + repeats) == solver.iterations
    line = next(line for line in repr(table).splitlines() if line.lstrip().startswith("counting"))
    assert f" {row.calls} {row.iterations} " in " ".join(line.split())
    assert (f"{max(solver.rows)} of {n}" in line) == (max(solver.rows) < n)
    assert n != 900 or max(solver.rows) < 300
    assert n != 700 or set(solver.rows) == {700}


def test_native_and_cvxpy_solvers_get_the_same_rows():
    X, labels, _ = data(900)
    table = compare_solvers(SVMProblem(X, labels, C=1), "clarabel,newton", repeats=0)
    (given,) = {row.rows_given[0] for row in table}
    assert f"cut 900 rows to {given} " in repr(table)


def test_time_is_charged_to_whoever_spent_it_and_warming_up_to_nobody(monkeypatch):
    now, costs = [0.0], [1000, 5, 3, 4]

    class Slow:
        name, forms = "slow", ("dual",)

        def solve(self, svm, form, settings):
            now[0] += 0.5 + (own := costs.pop(0))
            return Claim(alpha=[0.25, 0, 0.25], seconds=own)

    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    (row,) = compare_solvers(SVMProblem(*THREE), [Slow()])
    assert (row.solver_seconds, row.setup_seconds, row.svmqp_seconds) == (4, 0.5, 0)
    assert (row.fastest, row.slowest, row.seconds) == (3, 5, 4.5)


def test_a_good_solve_does_not_hide_a_bad_one():
    good = Trial("p", "s", "dual", "optimal", ok=True)
    bad = replace(good, ok=False)
    for solves in ([good, good, bad, good], [bad, good, good, good]):
        assert not repeated(iter(solves).__next__, 3).ok


def test_cvxpy_problems_are_judged_and_only_the_solvers_own_calls_count(monkeypatch):
    calls, solve = [], backend._solve

    def spy(problem, name, *rest):
        calls.append((name, *solve(problem, name, *rest)))
        return calls[-1][1:]

    monkeypatch.setattr(backend, "_solve", spy)
    x = cp.Variable(2)
    problems = {
        "qp": cp.Problem(cp.Minimize(cp.sum_squares(x - [1, 3])), [cp.sum(x) <= 1]),
        "cone": cp.Problem(cp.Minimize(cp.sum(x)), [cp.norm(x) <= 1]),
        "empty": cp.Problem(cp.Minimize(cp.sum(x)), [x >= 1, x <= 0]),
    }
    table = compare_solvers(problems, "scs,osqp,newton", repeats=0)
    verified = {(row.problem, row.solver) for row in table if row.ok}
    assert verified == {("qp", "scs"), ("qp", "osqp"), ("cone", "scs")}
    assert "infeasible" in table.only("empty").rows[0].reason
    assert "Left out, as only for support vector machines: newton" in repr(table)
    own, counted = [r for r in table if r.solver == "scs"], [c for c in calls if c[0] == "SCS"]
    assert sum(row.calls for row in own) == len(counted)
    assert sum(row.iterations for row in own) == sum(call[2] for call in counted)
    assert all(row.gap_before < 1e-4 and row.setup_seconds > 0 for row in table if row.ok)
    assert x.value is None


def test_a_problem_with_no_answer_is_a_row_among_many_and_an_error_alone():
    table = compare_solvers([SVMProblem(*THREE), SVMProblem(*XOR)], "newton", repeats=0)
    assert [(row.status, row.ok) for row in table] == [("optimal", True), ("not separable", False)]
    assert not table
    assert "1 of 2" in repr(table)
    with pytest.raises(NotSeparableError):
        compare_solvers(SVMProblem(*XOR), "newton", repeats=0)


def test_a_refusal_by_one_solver_or_of_one_problem_loses_no_other_row():
    class Picky:
        name, forms = "picky", ("dual",)

        def solve(self, svm, form, settings):
            raise InputError("I take no hard margin.")

    whole = cp.Problem(cp.Minimize(cp.square(cp.Variable(integer=True))))
    table = compare_solvers([SVMProblem(*THREE), whole], [Picky(), "clarabel"], repeats=0)
    assert [row.status for row in table] == ["refused", *["optimal"] * 2, *["not convex"] * 2]
    assert "I take no hard margin" in repr(table)


def test_the_profile_counts_only_what_is_proved():
    def section(name, *rows):
        made = (
            Trial(name, solver, "dual", "optimal", ok, solver_seconds=seconds, gap_before=gap)
            for solver, ok, seconds, gap in rows
        )
        return Section(name, None, "", tuple(made), [])

    first = section("p", ("a", True, 2, 1e-9), ("b", False, 1, 1e-3))
    second = section("q", ("a", True, 6, 1e-9), ("b", True, 2, 1e-7))
    table, a, b = Comparison((first, second), 1), ("a", "dual"), ("b", "dual")
    assert table.profile() == {a: [1, 3], b: [math.inf, 1]}
    assert table.profile(1e-2) == {a: [2, 3], b: [1, 1]}
    assert table.profile(1e-8) == {a: [1, 1], b: [math.inf] * 2}
    drawn = [line.get_xydata().tolist() for line in svmqp.plot(table).lines]
    assert drawn == [[[1, 0.5], [3, 1], [6, 1]], [[1, 0.5], [6, 0.5]]]


def test_every_format_keeps_a_name_as_text():
    table = compare_solvers({"=a_b|$": SVMProblem(*THREE), "c": SVMProblem(*THREE)}, "newton")
    first, _ = csv.DictReader(io.StringIO(table.csv()))
    assert (first["problem"], first["rows_given"], first["ok"]) == ("'=a_b|$", "3", "True")
    assert float(first["solver_seconds"]) == table.rows[0].solver_seconds
    assert "a_b|" not in table.markdown() + table.latex()
    assert "| newton | primal |" in table.markdown()


def test_the_suite_has_every_machine_and_every_hard_case_with_an_optimum():
    suite = svmqp.solver_suite()
    solvable = [
        name for name in cases.NAMES if cases.Case.load(name).expected["status"] == "optimal"
    ]
    assert {f"hard/{name}" for name in solvable} <= set(suite)
    assert len({each.machine for each in svmqp.solver_suite("everyday").values()}) == 5
    assert compare_solvers(svmqp.solver_suite("everyday"), "newton", repeats=0).ok


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        ([], {}, "no problem"),
        ([SVMProblem(*THREE), "data.csv"], {}, "problem 2 is a str"),
        ([SVMProblem(*THREE)], {"time_limit": -1}, "time_limit"),
        (SVMProblem(*THREE), {"repeats": -1}, "repeats"),
        (SVMProblem(*THREE), {"solvers": "smo,SMO"}, "Two of the solvers"),
        (cp.Problem(cp.Minimize(0)), {"solvers": "smo"}, "Only cvxpy's"),
    ],
)
def test_bad_input_is_explained(problem, settings, message):
    with pytest.raises(InputError, match=message):
        compare_solvers(problem, **settings)


def test_the_command_takes_files_and_the_suite_and_writes_each_format(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("x,label\n0.5,no\n1.5,no\n3.5,yes\n5.5,yes\n")
    words = [
        "compare",
        "a.csv",
        "b.csv",
        "-C",
        "1",
        "--suite",
        "general",
        "--solver",
        "clarabel",
        "--repeats",
        "0",
    ]
    assert main([*words, "-o", "t.csv", "-o", "t.md", "-o", "t.tex", "-o", "p.svg"]) == 0
    with open("t.csv", encoding="utf-8") as stream:
        names = {row["problem"] for row in csv.DictReader(stream)}
    assert names == {"a.csv", "b.csv", *svmqp.solver_suite("general")}
    assert all((tmp_path / name).stat().st_size for name in ("t.md", "t.tex", "p.svg"))
    assert main([*words, "-o", "b.csv"]) == main([*words, "-o", "t.doc"]) == 2
    assert (tmp_path / "b.csv").read_text().startswith("x,label")


def test_a_solver_that_asks_for_k_gets_the_kernels_own_and_cannot_spoil_it():
    X, labels, _ = data(20)
    problem, seen = SVMProblem(100 * X, labels, C=1, kernel="poly", gamma=1, degree=2), []

    class Reader:
        name, forms, traits = "reader", ("dual",), svmqp.Traits(gram=True)

        def solve(self, svm, form, settings):
            seen.append((K := svm.K).copy())
            K *= 0
            return Claim(alpha=0 * svm.y)

    assert not compare_solvers(problem, Reader(), repeats=0)
    assert len(seen) == 2
    assert all(np.allclose(K, (1e4 * X @ X.T) ** 2) for K in seen)
