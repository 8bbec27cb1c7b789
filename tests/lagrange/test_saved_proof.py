import ast
import copy
import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

from benchmarks.models import MODELS, data
from svmqp import SVMProblem, check_proof, verify
from svmqp.cli.main import main
from svmqp.errors import InputError
from tests.lagrange.planted import exactly_planted

SCRIPT = Path(check_proof.__file__)
REJECTIONS = (ArithmeticError, LookupError, TypeError, ValueError)
x = cp.Variable(2, name="x")


@pytest.fixture
def saved(tmp_path):
    def save(problem):
        verify(problem).save_proof(tmp_path / "proof.json")
        return json.loads((tmp_path / "proof.json").read_text())

    return save


def accepts(proof):
    try:
        return bool(check_proof.check(proof))
    except REJECTIONS:
        return False


def numbers(node, path=()):
    """Yield the path to each number."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from numbers(node[key], (*path, key))
    elif not isinstance(node, str) or node[-1].isdigit():
        yield path


def changed(proof, path, step):
    proof = node = copy.deepcopy(proof)
    for key in path[:-1]:
        node = node[key]
    old = node[path[-1]]
    node[path[-1]] = str(Fraction(old) + step) if isinstance(old, str) else old + step
    return proof


def as_problem(stored):
    n, m = len(stored["q"]), len(stored["b"])
    P, A, u = np.zeros((n, n)), np.zeros((m, n)), cp.Variable(n)
    for matrix, entries in ((P, stored["P"]), (A, stored["A"])):
        for i, j, value in entries:
            matrix[i, j] += value
    s = A @ u + stored["b"]
    objective = cp.quad_form(u, P) / 2 + np.array(stored["q"]) @ u + stored["r"]
    return cp.Problem(cp.Minimize(objective), [s >= 0, s[stored["equalities"]] == 0])


def test_the_script_is_short_and_needs_only_the_standard_library(saved, tmp_path):
    text = SCRIPT.read_text("utf-8")
    imports = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert {getattr(n, "module", n.names[0].name) for n in imports} <= sys.stdlib_module_names
    assert len(text.splitlines()) < 150
    proof = saved(cp.Problem(cp.Maximize(3 - cp.sum_squares(x)), [x >= 1]))
    assert proof["lower"] <= 1 <= proof["upper"]
    (tmp_path / "wrong.json").write_text(json.dumps(changed(proof, ["upper"], -1e-3)))
    for name, code in (("proof.json", 0), ("wrong.json", 1), ("none.json", 1)):
        run = subprocess.run([sys.executable, "-S", SCRIPT, tmp_path / name], capture_output=True)
        assert run.returncode == code
        assert (run.stdout + run.stderr).startswith(b"REJECTED" if code else b"PROVED")


@pytest.mark.parametrize("seed", range(2))
def test_a_changed_proof_is_rejected_unless_it_is_still_true(seed, saved):
    problem, value, _ = exactly_planted(seed, bits=2, far=9)
    proof = saved(problem)
    assert accepts(proof)
    del proof["about"], proof["variables"]
    rejected = 0
    for path in numbers(proof):
        for step in (-1, 1):
            spoiled = changed(proof, path, step)
            if not accepts(spoiled):
                rejected += 1
            elif path[0] == "problem":
                found = as_problem(spoiled["problem"]).solve(solver="CLARABEL")
                assert spoiled["lower"] - 1e-5 <= found <= spoiled["upper"] + 1e-5, path
            else:
                assert spoiled["lower"] <= value <= spoiled["upper"], path
    assert rejected > 300


def test_the_reason_for_convexity_is_checked(saved):
    _, value, box = MODELS["gram"](*data(8, 2), 1.0)
    proof = saved(cp.Problem(cp.Maximize(value), box))
    assert accepts(proof)
    shifts, n = proof["convexity"]["shift"], len(proof["u"])
    assert min(shifts) > 0
    for key, wrong in (
        ("shift", [0] * n),
        ("shift", [1] * n),
        ("squares", []),
        ("scales", [0] * n),
    ):
        assert not accepts({**proof, "convexity": {**proof["convexity"], key: wrong}})


@pytest.mark.parametrize(
    ("claim", "problem"),
    [
        ("infeasible", cp.Problem(cp.Minimize(0), [x >= 1, cp.sum(x) <= 1.5])),
        ("unbounded", cp.Problem(cp.Minimize(-x[0]), [x[0] == x[1], x >= 1])),
    ],
)
def test_rays_are_saved_and_checked(claim, problem, saved):
    proof = saved(problem)
    assert check_proof.check(proof) == f"the problem is {claim}"
    for key in {"z", "u", "d"} & set(proof):
        assert not accepts(changed(proof, [key, 0], Fraction(1, 10**30)))
        assert not accepts({**proof, key: [0] * len(proof[key])})


@pytest.mark.parametrize(("loss", "C"), [("hinge", 2), ("squared_hinge", 2), ("hinge", None)])
def test_a_linear_svm_is_proved_at_its_own_hyperplane(loss, C, saved):
    X, y = data(20, 3)
    problem = SVMProblem(X + 3 * y[:, None] * (C is None), y, C, loss, sample_weight=np.arange(20))
    proof, result = saved(problem), verify(problem)
    assert accepts(proof)
    assert proof["upper"] == pytest.approx(result.certificate.lower, rel=1e-9)
    columns = next(each["columns"] for each in proof["variables"] if each["name"] == "w")
    w = [float(Fraction(proof["u"][j])) for j in columns]
    np.testing.assert_allclose(w, result.w, rtol=1e-12)


def test_what_cannot_be_saved_is_refused(saved, tmp_path):
    with pytest.raises(InputError, match="only for an LP or a QP"):
        saved(cp.Problem(cp.Minimize(cp.norm2(x) + 1)))
    with pytest.raises(InputError, match="only for the linear kernel"):
        saved(SVMProblem([[0], [1]], [0, 1], kernel="rbf"))
    assert not list(tmp_path.iterdir())


def test_the_command_saves_the_proof_and_says_where_it_came_from(tmp_path, capsys):
    proof, page = str(tmp_path / "proof.json"), tmp_path / "page.html"
    assert main(["verify", "-o", proof, "--json", "--report", str(page)]) == 0
    record, stored = json.loads(capsys.readouterr().out), json.loads(Path(proof).read_text())
    assert accepts(stored)
    assert (record["saved"], record["fingerprint"]) == (proof, stored["about"]["data"])
    assert record["versions"]["cvxpy"] == cp.__version__
    assert record["fingerprint"] in page.read_text("utf-8")
    assert main(["verify", "-o", proof, "--report", proof]) == 2
