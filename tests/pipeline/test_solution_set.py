import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from svmqp import SVMProblem, solve, verify
from svmqp.errors import NotCertifiedError
from svmqp.optima import solution_set
from tests.hard_cases import FOLDER, NAMES, load_case

TEXTBOOK = json.loads((Path(__file__).parents[1] / "cases" / "textbook.json").read_text())
TEXTBOOK = [case for case in TEXTBOOK if "alpha_unique" in case["expected"]]
HARD = [name for name in NAMES if '"alpha_unique"' in (FOLDER / f"{name}.json").read_text()]
RECTANGLE = ([[0, 0], [0, 1], [3, 0], [3, 1]], [-1, -1, 1, 1])


def listed(roles):
    return roles.every.tolist(), roles.some.tolist(), roles.none.tolist()


def roles_by_brute_force(problem, w):
    """Find the range of each α over the feasible points that give w and the best Σα."""
    A = np.vstack([problem.X.T * problem.y, problem.y])
    bounds = [(0, problem.C * weight) for weight in problem.weights]
    total = -linprog(-np.ones(problem.n), A_eq=A, b_eq=[*w, 0], bounds=bounds).fun
    A, target = np.vstack([A, np.ones(problem.n)]), [*w, 0, total]
    low, high = (
        np.array(
            [
                sign * linprog(sign * e, A_eq=A, b_eq=target, bounds=bounds).fun
                for e in np.eye(problem.n)
            ]
        )
        for sign in (1, -1)
    )
    masks = (low > 1e-7, (low <= 1e-7) & (high > 1e-7), high <= 1e-7)
    return bool((high - low).max() < 1e-7), tuple(np.flatnonzero(mask).tolist() for mask in masks)


@pytest.mark.parametrize("name", HARD)
def test_uniqueness_is_right_on_the_hard_cases(name):
    case = load_case(name)
    assert solve(case.problem()).alpha_unique is case.expected["alpha_unique"]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("case", TEXTBOOK, ids=lambda case: case["name"])
def test_textbook_roles_are_those_of_the_vertices(case, exact):
    data, kernel = case["data"], dict(case["data"]["kernel"])
    X = data.get("X") or data["gram"]
    problem = SVMProblem(X, data["y"], data["C"], kernel=kernel.pop("type"), **kernel)
    solution = solve(problem, exact=exact)
    used = np.array([[Fraction(a) > 0 for a in row] for row in case["expected"]["alpha_vertices"]])
    masks = (used.all(axis=0), used.any(axis=0) & ~used.all(axis=0), ~used.any(axis=0))
    assert solution.alpha_unique is case["expected"]["alpha_unique"]
    assert listed(solution.support_roles()) == tuple(np.flatnonzero(m).tolist() for m in masks)
    assert solution.support_roles().exact


@pytest.mark.parametrize("seed", range(12))
def test_rationals_and_floats_agree_with_brute_force_on_a_grid(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 3, (10, 2)), np.resize([1, -1], 10)
    X[:, 0] += (seed % 3) * (y > 0)
    problem = SVMProblem(
        X, y, C=2.0 ** (seed % 4 - 1), sample_weight=[1, 1, *rng.integers(0, 3, 8)]
    )
    expected = roles_by_brute_force(problem, solve(problem).w)
    for limit in (300, -1):
        monkeypatch.setattr(solution_set, "EXACT_NEAR_ROWS", limit)
        solution = solve(problem)
        assert (solution.alpha_unique, listed(solution.support_roles())) == expected
        assert solution.support_roles().exact is (limit > 0)


def test_the_report_on_a_rectangle_says_that_alpha_is_not_unique():
    result = verify(SVMProblem(*RECTANGLE, C=10))
    assert result.ok
    assert "α is not unique" in repr(result)
    assert "not unique" not in repr(solve(SVMProblem(*RECTANGLE, C=10, loss="squared_hinge")))


def test_a_near_tie_is_not_a_tie():
    X = np.array(RECTANGLE[0], dtype=float)
    X[3, 0] += 2.0**-45
    solution = solve(SVMProblem(X, RECTANGLE[1]))
    assert solution.alpha_unique
    assert 3 in solution.support_roles().none


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_interior_point_answer_has_the_same_roles(kernel):
    problem = SVMProblem([[0], [2], [2], [2.1]], [-1, 1, 1, 1], kernel=kernel, gamma=0.1)
    solution = solve(problem, solver="clarabel", raw=True)
    assert not solution.alpha_unique
    assert listed(solution.support_roles()) == ([0], [1, 2], [3])


def test_repeated_rows_at_their_bound_leave_alpha_unique():
    solution = solve(SVMProblem([[0], [0], [1], [1]], [0, 0, 1, 1], C=0.01, kernel="rbf"))
    assert solution.alpha_unique
    assert listed(solution.support_roles()) == ([0, 1, 2, 3], [], [])


def test_many_sparse_rows_on_the_margin_are_searched_in_floats():
    X = sparse.hstack([np.tile(RECTANGLE[0], (500, 1)), sparse.csr_array((2000, 100))])
    solution = solve(SVMProblem(X, np.tile(RECTANGLE[1], 500), C=1))
    assert "α is not unique" in repr(solution)
    assert len(solution.support_roles().some) == 2000


def test_an_unverified_answer_makes_no_claim():
    case = load_case("control_soft")
    solution = solve(
        case.problem(), solver="osqp", raw=True, options={"max_iter": 25, "eps_abs": 9}
    )
    assert solution.remarks() == []
    with pytest.raises(NotCertifiedError, match="verified answer"):
        solution.support_roles()
