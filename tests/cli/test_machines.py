import pytest

from svmqp.cli.main import main
from tests.cli.test_commands import as_json
from tests.machines import VARIANTS, as_command, data, plain_optimum, stated

MACHINES = ["svm", "SVR", "nu-svm", "nu_svr", "one-class"]


@pytest.mark.parametrize("name", VARIANTS)
def test_verify_solves_the_machine_that_the_options_state(name, tmp_path, capsys):
    record = as_json(capsys, "verify", *as_command(name, tmp_path, *data()))
    problem = stated(name, *data())
    objective, scores = plain_optimum(problem)
    assert record["machine"] == problem.machine
    assert record["primal"]["objective"] == pytest.approx(objective, rel=1e-6)
    assert problem.X @ record["w"] + record["b"] == pytest.approx(scores, abs=1e-3)
    assert (record["rho"] is not None) == (name in ("nu_svm", "one_class"))
    assert (record["epsilon"] is not None) == ("svr" in name)


@pytest.mark.parametrize("machine", MACHINES)
def test_each_machine_has_a_built_in_example(machine, capsys):
    assert as_json(capsys, "solve", "--machine", machine, "--exact")["gap"] == "0"
    assert as_json(capsys, "compare", "--machine", machine, "--solver", "clarabel")["ok"]


def test_a_regression_gives_both_multipliers_of_each_support_vector(capsys):
    record = as_json(capsys, "solve", "--machine", "svr", "-C", "9", "--epsilon", "1", "--exact")
    assert (record["w"], record["epsilon"], record["support"]) == (["1/3"], "1", [0, 3])
    assert record["support_alpha"] == [["0", "1/9"], ["1/9", "0"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--nu 0.2", "svm has no --nu, which belongs to nu-svm, nu-svr and one-class"),
        ("--epsilon 0", "svm has no --epsilon"),
        ("--machine nu-svr --epsilon 1", "nu-svr has no --epsilon"),
        ("--machine nu-svm -C 1", "nu-svm has no -C"),
        ("--machine one-class --loss hinge", "one-class has no --loss"),
        ("--machine one-class --intercept none", "one-class has no --intercept"),
        ("--machine svr --class-weight balanced", "svr has no --class-weight"),
        ("--intercept-scaling 2", "needs --intercept penalised"),
        ("--machine nu-svm --nu 0.9", "largest feasible ν is 0.666"),
    ],
)
@pytest.mark.parametrize("command", ["verify", "solve", "compare", "derive"])
def test_an_option_that_the_machine_lacks_is_refused(command, words, message, capsys):
    assert main([command, *words.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("rows", [5, 60])
def test_a_last_column_of_measurements_suggests_a_regression(rows, tmp_path, capsys):
    path = as_command("svr", tmp_path, *data(rows))[0]
    assert main(["verify", path]) == 2
    assert "--machine svr" in capsys.readouterr().err
