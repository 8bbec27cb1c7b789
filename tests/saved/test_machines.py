import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import svmqp
from svmqp import check_proof
from svmqp.errors import InputError
from tests.hard_cases import MACHINE_NAMES, load_case
from tests.machines import VARIANTS, as_command, data, stated
from tests.saved.editing import DATA, VERSION_2, read, write_edited
from tests.saved.test_saving import reopened

SOLVABLE = [name for name in MACHINE_NAMES if "not_separable" not in name]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", VARIANTS)
def test_the_commands_save_use_and_check_each_machine(run, folder, name, kernel):
    arrays = data(20)
    file, *options = as_command(name, folder, *arrays)
    assert run(f"solve {file} {' '.join(options)} --kernel {kernel} -o model.json")[0] == 0
    assert run(f"check model.json {file}")[0] == 0
    solution, saved = svmqp.solve(stated(name, *arrays, kernel=kernel)), read("model.json")
    found = json.loads(run(f"predict model.json {file} --json")[1])
    scores = found["predictions" if "svr" in name else "scores"]
    assert scores == pytest.approx(solution.decision_function(arrays[0]), abs=1e-8)
    assert (saved["version"], saved["problem"]["machine"]) == (2, solution.problem.machine)


@pytest.mark.parametrize("name", VARIANTS)
def test_an_exact_answer_keeps_its_unknowns(folder, name):
    X, labels, targets = (each.round(1) for each in data(12))
    problem = stated(name, X, labels, targets, sample_weight=np.arange(12) % 3)
    solution = svmqp.solve(problem, exact=True)
    saved = reopened(solution)
    assert (saved.b, saved.rho, saved.epsilon) == (solution.b, solution.rho, solution.epsilon)
    assert np.array_equal(saved.predict(X), solution.predict(X))
    y = None if name == "one_class" else problem.y
    assert saved.check(X, y, sample_weight=problem.weights).certificate.gap == 0


@pytest.mark.parametrize("name", SOLVABLE)
def test_a_hard_case_keeps_its_scores_and_its_proof(folder, name):
    case = load_case(name)
    solution = svmqp.solve(case.problem())
    saved = reopened(solution)
    assert np.array_equal(saved.decision_function(case.X), solution.decision_function(case.X))
    result = saved.check(case.X, case.y, sample_weight=case.settings.get("sample_weight"))
    assert result.ok, result.reason


@pytest.mark.parametrize("name", VERSION_2)
def test_a_version_2_file_opens_predicts_and_checks(run, name):
    assert read(name)["version"] == 2
    assert run(f"check {name} {DATA[name]}")[0] == run(f"predict {name} {DATA[name]}")[0] == 0


def test_version_1_is_the_svm_with_a_free_intercept_whatever_else_it_says(folder):
    record = read("linear.json")
    edited = write_edited(record, ("problem",), lambda p: p | {"intercept": "none"}, forge=True)
    for saved in map(svmqp.load_answer, ("linear.json", edited)):
        assert (saved.machine, saved.record.settings["intercept"]) == ("svm", "free")
        assert (saved.w.tolist(), saved.b) == (record["answer"]["w"], record["answer"]["b"])
        assert saved.check("loans.csv").ok


@pytest.mark.parametrize(
    ("name", "path", "change", "reason"),
    [
        ("svr.json", ("problem", "epsilon"), lambda epsilon: 2 * epsilon, "fails"),
        ("svr.json", ("problem", "intercept"), lambda _: "free", "fails"),
        ("svr.json", ("problem", "intercept_scaling"), lambda _: 1, "fails"),
        ("svr.json", ("answer", "alpha_star", "values", 0), lambda a: a / 2, "fails"),
        ("nu_svm.json", ("problem", "nu"), lambda _: "3/5", "fails"),
        ("nu_svm.json", ("answer", "rho"), lambda rho: 2 * rho, "fails"),
        ("nu_svm.json", ("solved", "objective"), lambda value: value * 1.001, "saved objective"),
        ("nu_svr.json", ("answer", "epsilon"), lambda e: str(Fraction(e) * 2), "fails"),
        ("one_class.json", ("answer", "b"), lambda b: b * 1.01, "fails"),
        ("one_class.json", ("solved", "objective"), lambda value: -value, "saved objective"),
    ],
)
def test_an_edit_is_noticed_even_with_a_checksum_to_match(folder, name, path, change, reason):
    result = svmqp.load_answer(write_edited(read(name), path, change, forge=True)).check(DATA[name])
    assert not result
    assert reason in result.reason


@pytest.mark.parametrize(
    ("name", "part", "fields", "message"),
    [
        ("svr.json", "problem", {"nu": 0.5}, "'problem.nu' must be absent"),
        ("svr.json", "problem", {"machine": "nu_svr"}, "'problem.loss' must be absent"),
        ("svr.json", "problem", {"machine": "tree"}, "'problem.machine' must be one of"),
        ("svr.json", "problem", {"C": None}, "'problem.C' must be a number"),
        ("one_class.json", "problem", {"machine": "nu_svm"}, "class_weight' must be given"),
        ("one_class.json", "answer", {"rho": 1}, "'answer.rho' must be absent"),
        ("one_class.json", "data", {"classes": [0, 1]}, "'data.classes' must be null"),
    ],
)
def test_a_file_has_exactly_its_machines_fields(folder, name, part, fields, message):
    with pytest.raises(InputError, match=message):
        svmqp.load_answer(write_edited(read(name), (part,), lambda old: old | fields, forge=True))


def test_a_regression_prints_values_and_its_error(run):
    Path("new.csv").write_text("rooms,area,rent\n2,50,700\n,60,800\n3,70,\n1,30,500\n")
    code, out, err = run("predict svr.json new.csv --drop-missing")
    header, first, gap, _, last = out.splitlines()
    assert (code, header, gap) == (0, "prediction", '""')
    error = (abs(float(first) - 700) + abs(float(last) - 500)) / 2
    assert f"Mean absolute error {error:.4g}" in err
    assert "Not scored: 1 row" in err


def test_targets_that_float64_rounds_are_part_of_the_fingerprint(folder):
    X, y = [[0], [1], [2]], [Fraction(1, 3), 1, 3]
    saved = reopened(svmqp.solve(svmqp.SVRProblem(X, y), exact=True))
    assert saved.check(X, y).ok
    assert "not the data" in saved.check(X, [1 / 3, 1, 3]).reason


def test_data_that_was_loaded_for_another_task_is_refused(folder):
    loaded = svmqp.load("loans.csv", drop="id")
    with pytest.raises(InputError, match="own task"):
        reopened(svmqp.solve(svmqp.OneClassProblem(loaded.X)), data=loaded)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_proof_file_is_of_the_machines_own_problem(folder, name):
    result = svmqp.verify(stated(name, *data(12), sample_weight=np.arange(12) % 3 + 0.0))
    result.save_proof("proof.json")
    check_proof.check(proof := read("proof.json"))
    assert [proof["lower"], proof["upper"]] == pytest.approx([result.primal.objective] * 2)


def test_no_proof_is_written_of_a_problem_that_rounding_has_changed(folder):
    targets = 2.0**52 + np.array([0, 3, 1, 7])
    result = svmqp.verify(svmqp.SVRProblem([[0], [1], [2], [3]], targets, epsilon=0.25))
    assert result.ok
    with pytest.raises(InputError, match="rounded to float64"):
        result.save_proof("proof.json")
    assert not Path("proof.json").exists()


def test_a_row_on_the_boundary_of_one_class_is_no_outlier(folder):
    X = np.random.default_rng(0).normal(size=(200, 4))
    solution = svmqp.solve(svmqp.OneClassProblem(X, 0.1, kernel="rbf", gamma=0.3))
    beyond = solution.decision_function(X) < -1e-9
    assert len(solution.support) > 40 > 20 >= beyond.sum() > 0
    for model in (solution, reopened(solution)):
        assert np.array_equal(model.predict(X) < 0, beyond)
