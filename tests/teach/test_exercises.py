import hashlib
import json
import os
import re
import shutil
import subprocess
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
import sympy
from scipy.optimize import linprog

import svmqp
from svmqp.cli.main import main
from svmqp.errors import InputError
from svmqp.render.blocks import runs
from svmqp.render.notation import RAISED
from svmqp.teach import exercise_sheet
from svmqp.teach.exercise_answers import read_part
from svmqp.teach.exercises import KINDS, SVM_KINDS

SEEDS = range(int(os.environ.get("EXERCISE_SEEDS", 20)))
exercise = cache(svmqp.exercise)
each_kind = pytest.mark.parametrize("kind", SVM_KINDS)


def parts(key):
    return {"w": key.w, "b": key.b, "alpha": key.alpha}


def first(kind, wanted):
    return next(task for seed in range(200) if wanted((task := exercise(seed, kind)).answer))


@each_kind
def test_seeds_give_different_small_integer_data(kind):
    keys = [exercise(seed, kind).answer for seed in SEEDS]
    assert len({frozenset(zip(*key.X.T, key.y, strict=True)) for key in keys}) == len(SEEDS)
    assert all(key.X.dtype.kind == "i" and abs(key.X).max() <= 4 for key in keys)
    assert svmqp.exercise(3, kind).text() == exercise(3, kind).text()


@each_kind
def test_the_solver_finds_the_key_and_small_denominators(kind):
    for task in (exercise(seed, kind) for seed in SEEDS):
        found, key = svmqp.solve(task.problem, exact=True), task.answer
        w = found.beta if found.w is None else found.w
        assert (found.objective, found.b_interval) == (key.objective, key.b_interval)
        numbers = (*w, found.b, *found.alpha, found.objective, *key.alpha)
        assert max(number.denominator for number in numbers) <= 20
        assert task.grade(w=found.w, b=found.b, alpha=found.alpha).ok


@each_kind
def test_exact_and_rounded_answers_pass(kind):
    for task in (exercise(seed, kind) for seed in SEEDS):
        exact = parts(task.answer)
        rounded = {name: np.round(np.asarray(exact[name], float), 3) for name in exact}
        typed = {name: ", ".join(map(str, np.ravel(exact[name]))) for name in exact}
        assert all(task.grade(**answer).ok for answer in (exact, rounded, typed))


@each_kind
def test_a_spoiled_part_fails_with_a_hint(kind):
    for task in (exercise(seed, kind) for seed in SEEDS):
        key, step = task.answer, (0.002, Fraction(1, 7001), 1)[task.seed % 3]
        spoiled = {
            "w": key.w + step * (np.arange(len(key.w)) == task.seed % len(key.w)),
            "b": key.b_interval[1] + step,
            "alpha": key.alpha - step * (np.arange(len(key.y)) == task.seed % len(key.y)),
        }
        for name, value in spoiled.items():
            grade = task.grade(**{**parts(key), name: value})
            assert (grade.ok, grade.wrong, bool(grade.hints)) == (False, (name,), True)


def test_every_optimal_alpha_passes_and_none_beyond():
    task = first("hard", lambda key: (key.alpha_ends[0] != key.alpha_ends[1]).any())
    start, end = task.answer.alpha_ends
    for t in (Fraction(k, 7) for k in range(-2, 10)):
        alpha = start + t * (end - start)
        proof = svmqp.check_kkt(task.problem, alpha=alpha, exact=True)
        assert task.grade(alpha=alpha).ok == proof.ok == (0 <= t <= 1)
        assert task.grade(alpha=alpha.astype(float).round(3)).ok == proof.ok
    assert not task.grade(alpha=np.maximum(start, end)).ok
    assert "not unique" in task.text(solution=True)


def test_every_optimal_b_passes_and_none_beyond():
    task = first("soft", lambda key: key.b_interval[0] < key.b_interval[1])
    low, high = task.answer.b_interval
    for t in (Fraction(k, 7) for k in range(-2, 10)):
        assert task.grade(b=low + t * (high - low)).ok == (0 <= t <= 1)
    assert "no equation fixes b" in task.text(solution=True)


def test_a_tie_may_be_rounded_either_way():
    task = first("hard", lambda key: any(alpha.denominator == 16 for alpha in key.alpha))
    alpha = task.answer.alpha.astype(float)
    assert all(task.grade(alpha=(alpha + nudge).round(3)).ok for nudge in (-1e-6, 1e-6))


def test_changing_the_answer_leaves_the_key_alone():
    task = exercise(7, "hard")
    answer = parts(task.answer)
    answer["w"][0] += 1
    answer["alpha"][0] += 1
    assert task.grade(**answer).wrong == ("w", "alpha")


def test_hints_name_the_slip():
    task = exercise(7, "hard")
    key = task.answer
    assert "wrong scale" in task.grade(w=3 * key.w, b=3 * key.b).hints[0]
    assert "absolute values" in task.grade(alpha=key.alpha * key.y).hints[0]
    assert "wrong sign" in task.grade(w=-key.w, b=-key.b).hints[0]


def test_a_partial_answer_says_what_is_missing():
    task = exercise(7, "hard")
    grade = task.grade(w=task.answer.w)
    assert (grade.ok, grade.missing) == (True, ("b", "alpha"))
    assert "SO FAR" in repr(grade)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({}, "nothing to grade"),
        ({"w": [1]}, "needs 2 numbers, not 1"),
        ({"w": "1, two"}, r"w\[1\] is 'two'"),
        ({"w": [[1], [2, 3]]}, "different lengths"),
        ({"b": "1/0"}, "not a finite number"),
        ({"b": np.nan}, "finite"),
        ({"b": 1e200}, "smaller than"),
    ],
)
def test_an_unreadable_answer_is_explained(answer, message):
    with pytest.raises(InputError, match=message):
        exercise(7, "hard").grade(**answer)


@pytest.mark.parametrize("options", [{"seed": 1.5}, {"seed": None}, {"kind": "easy"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match="must be"):
        svmqp.exercise(**options)


def test_kernel_data_needs_its_kernel():
    for key in (exercise(seed, "kernel").answer for seed in range(5)):
        assert not svmqp.separability(key.X, key.y)


@each_kind
def test_the_printed_equations_solve_to_the_key(kind):
    plain = str.maketrans({**RAISED, "α": "a", "−": "-"})
    for key in (exercise(seed, kind).answer for seed in range(8)):
        if len(key.free):
            shown = [p for p in runs(exercise_sheet.solution(key)) if isinstance(p, list)][1]
            lines = [formula.parts[0].text.translate(plain) for formula in shown]
            lines = [re.sub(r"(\d)a", r"\1*a", line) for line in lines]
            found = sympy.solve([sympy.Eq(*map(sympy.S, line.split("="))) for line in lines])
            expected = {"b": key.b, **{f"a{i}": key.alpha[i] for i in key.free}}
            assert {str(name): value for name, value in found.items()} == expected


@each_kind
def test_showing_an_exercise_hides_the_solution(kind):
    task = exercise(0, kind)
    assert "Solution" not in repr(task) + task._repr_markdown_() + task.latex()
    assert "## Solution" in task.markdown(solution=True)
    assert task.markdown(solution=True).isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_within_its_margins(tmp_path):
    tasks = (exercise(seed, kind) for kind in KINDS for seed in SEEDS)
    body = "\n".join(task.latex(solution=True, standalone=False) for task in tasks)
    whole = exercise(0, "hard").latex().replace(r"\end{document}", body + r"\end{document}")
    (tmp_path / "sheet.tex").write_text(whole, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "sheet.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Overfull" not in run.stdout


def test_seeds_keep_their_exercises():
    keys = [exercise(seed, kind).answer for kind in SVM_KINDS for seed in range(5)]
    data = repr([(key.X.tolist(), key.y.tolist(), str(key.C)) for key in keys])
    assert hashlib.sha256(data.encode()).hexdigest().startswith("d917903a10b80bea")


@pytest.mark.parametrize("kind", KINDS)
def test_a_solution_typesets_by_itself(kind):
    shown = exercise(0, kind).solution._repr_markdown_()
    assert shown.startswith("## Solution")
    assert shown.isascii()
    assert "$$" in shown


@pytest.mark.parametrize("kind", ["qp", "lp", "gap"])
def test_a_solver_agrees_with_the_other_kinds(kind):
    for task in (exercise(seed, kind) for seed in SEEDS):
        key, problem = task.answer, task.problem
        problem.solve(solver="CLARABEL" if kind == "qp" else "SCIPY")
        answer = {"x": problem.variables()[0].value, "objective": problem.value}
        if kind == "gap":
            relaxed = linprog(key.c, [-key.a], [-key.need], bounds=(0, 1))
            answer |= {"alpha": -relaxed.ineqlin.marginals, "gap": problem.value - relaxed.fun}
        else:
            answer["alpha"] = problem.constraints[0].dual_value
        grade = task.grade(**answer)
        assert (grade.ok, grade.missing) == (True, ())
        for name, value in answer.items():
            spoiled = task.grade(**{**answer, name: value + 1})
            assert (spoiled.wrong, len(spoiled.hints)) == ((name,), 1)


def test_rows_can_count_from_one():
    zero, one = exercise(2, "soft"), svmqp.exercise(2, "soft", first_row=1)
    numbers = [
        [int(k) for k in re.findall(r"(?m)(?:^|rows? |and |[ij] = )(\d)\b(?![/α ]=)", text)]
        for text in (zero.text(), one.text())
    ]
    assert [k + 1 for k in numbers[0]] == numbers[1]
    assert ("α₀" in zero.text(solution=True), "α₀" in one.text(solution=True)) == (True, False)


@pytest.mark.parametrize(
    ("X", "y", "settings"),
    [
        ([[3, 3], [4, 3], [1, 1]], [1, 1, -1], {}),
        ([[0.1], [0.7], [2.5]], ["a", "b", "b"], {}),
        ([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1], {"C": 0.1}),
        ([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1], {"kind": "kernel"}),
        ([[3, 3, 0], [4, 3, 1], [1, 1, 0]], [1, 1, -1], {"C": Fraction(100, 3)}),
    ],
)
def test_own_points_get_a_sheet_and_a_key(X, y, settings):
    task = svmqp.exercise(X=X, y=y, **settings)
    assert task.grade(**parts(task.answer)).ok
    assert task.grade(w=task.answer.w + 1, b=9, alpha=task.answer.alpha + 1).hints
    assert task.markdown(solution=True).isascii()


def test_own_points_with_many_optimal_multipliers():
    task = svmqp.exercise(X=[[k, side] for side in (1, -1) for k in range(3)], y=[1] * 3 + [-1] * 3)
    assert task.grade(alpha="1/2 0 0 1/2 0 0").ok
    assert task.grade(alpha="1/4 0 1/4 0 1/2 0").ok
    assert task.grade(alpha=[0.167] * 6).ok
    assert not task.grade(alpha="1/2 0 0 0 1/2 0").ok


@pytest.mark.parametrize(
    "typed",
    ["w = (−1/2, 3/2)", "[-0.5 1.5]", "-0,5; 1,5", "-0,5, 1,5", "'-½, 1.50", "w1=-.5, w2=+3 / 2"],
)
def test_numbers_are_read_as_they_are_typed(typed):
    assert read_part(typed, "w", 2).values.tolist() == [-0.5, 1.5]


@pytest.mark.parametrize("typed", ["1½", "1 1/2", "02-Jan", "1e999999999", "9" * 5000, "1..5"])
def test_what_is_not_one_number_is_not_guessed(typed):
    with pytest.raises(InputError):
        read_part(typed, "b", 1)


def test_the_command_prints_and_grades(capsys):
    task = first("hard", lambda key: key.b < 0 and key.b.denominator > 1 and key.w[0] < 0)
    command, key = ["exercise", "--seed", str(task.seed)], task.answer
    assert main([*command, "--format", "latex", "--solution"]) == 0
    assert capsys.readouterr().out == task.latex(solution=True)
    assert main([*command, "--json"]) == 0
    assert "alpha" not in json.loads(capsys.readouterr().out)
    assert main([*command, "--w", ",".join(map(str, key.w)), "--b", str(key.b)]) == 0
    assert "CORRECT" in capsys.readouterr().out
    assert main([*command, "--b", "99", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["wrong"] == ["b"]
    assert main([*command, "--alpha", "1,2"]) == 2
    assert main([*command, "--b", "1", "--solution"]) == 2
