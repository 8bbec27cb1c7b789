import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import svmqp
from svmqp import SVMProblem
from svmqp.errors import NotSeparableError, TooLargeError
from tests.samples import THREE, blobs

BOOK = json.loads((Path(__file__).parents[1] / "cases" / "textbook.json").read_text())
CASES = [case for case in BOOK if "svm" in case["kind"]]


def exactly(strings):
    return [Fraction(each) for each in strings]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_textbook_problems_give_their_fractions(case):
    data, expected, kernel = case["data"], case["expected"], dict(case["data"]["kernel"])
    loss = "squared_hinge" if "squared" in case["kind"] else "hinge"
    X = data.get("X") or data["gram"]
    problem = SVMProblem(X, data["y"], data["C"], loss, kernel.pop("type"), **kernel)
    if expected["status"] == "infeasible":
        with pytest.raises(NotSeparableError) as caught:
            svmqp.verify(problem, exact=True)
        assert list(caught.value.witness.exact_point) == exactly(expected["common_hull_point"])
        return
    result = svmqp.verify(problem, exact=True)
    assert result.ok
    assert result.compared
    assert result.certificate.gap == 0
    vertices = expected.get("alpha_vertices") or [expected["alpha"]]
    for side in (result.primal, result.dual):
        assert all(type(each) is Fraction for each in (side.objective, side.b, *side.alpha))
        assert [side.objective, side.b] == exactly([expected["objective"], expected["b"]])
        assert list(side.b_interval) == exactly(expected.get("b_interval", [expected["b"]] * 2))
        assert list(side.alpha) in [exactly(vertex) for vertex in vertices]
        assert "w" not in expected or list(side.w) == exactly(expected["w"])


def test_the_example_prints_fractions():
    text = repr(svmqp.verify(SVMProblem(*THREE), exact=True))
    assert "(1/2, 1/2)" in text
    assert "Duality gap = 0" in text


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_irrational_kernels_get_very_tight_bounds(kernel):
    problem = SVMProblem([[0], [1]], [-1, 1], kernel=kernel, gamma=1)
    proof = svmqp.verify(problem, exact=True).certificate
    e = sum(Fraction(1, int(np.prod(np.arange(1, k + 1, dtype=object)))) for k in range(90))
    assert proof.ok
    assert proof.lower <= 1 / (1 - 1 / e) <= proof.upper < proof.lower + Fraction(1, 10**30)


def test_decimals_decide_separability_only_in_exact_mode():
    X, y = [[0.0, 0.0], [0.3, 0.9], [0.1, 0.3]], [1, 1, -1]
    assert svmqp.separability(X, y)
    assert list(svmqp.separability(X, y, exact=True).witness.weights) == exactly(["2/3", "1/3", 1])


def test_a_mid_sized_problem_has_a_gap_of_exactly_zero():
    X, y = blobs(300, 12)
    assert svmqp.solve(SVMProblem(X.round(3), y, 0.1), exact=True).certificate.gap == 0


def test_too_large_a_problem_is_refused():
    with pytest.raises(TooLargeError, match="exact mode"):
        svmqp.solve(SVMProblem(*blobs(20_000, 30), 1), exact=True)
