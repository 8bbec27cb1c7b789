"""svmqp beside its peers, in one run with the same threads: `make bench`.

Our times include building the problem and its certificate. "Off by" is how far a tool's
objective lies above the certified optimum, relatively; for svmqp it is the proved gap.

To keep the run short, races against LIBSVM and intelex take a random part of a large set, and
`--rows` says how many rows that has. A call of over 1.5 s is timed once.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC, LinearSVC, LinearSVR
from threadpoolctl import threadpool_info

import svmqp
from benchmarks import datasets, peers
from benchmarks.datasets import Data
from benchmarks.estimator import table as estimator_table
from benchmarks.measure import best_seconds, measure
from benchmarks.race import BUDGET, HEADER, Outcome, Peer, race, summary
from svmqp import NuSVMProblem, NuSVRProblem, OneClassProblem, SVMProblem, SVRProblem
from svmqp.errors import NotSeparableError

# A set is large from this many rows.
LARGE = 10_000
tightly = partial(svmqp.solve, tol=1e-9)


@dataclass(frozen=True)
class Sets:
    """The data for every job, the same with more for linear jobs, and the same cut to `--rows`."""

    common: list[Data]
    linear: list[Data]
    cut: list[Data]


def fitted(model: Any, X: Any, y: Any, *, linear: bool = True) -> Peer:
    """Return a call that fits a scikit-learn model."""
    return lambda: peers.coefficients(model.fit(X, y), X.shape[0], linear=linear)


def ours(call: Any, *data: Any, machine: Any = SVMProblem, **settings: Any) -> Callable[[], Any]:
    """Return a call that builds the problem and solves or verifies it."""
    settings = {"C": 1.0, **settings} if machine is SVMProblem else settings
    return lambda: call(machine(*data, **settings))


def kernel_rivals(name: str, X: Any, y: Any, kernel: str, **settings: Any) -> dict[str, Peer]:
    """Return the fits of an estimator of `sklearn.svm`, and of intelex's twin."""
    return {
        rival: fitted(model(kernel=kernel, **settings), X, y, linear=kernel == "linear")
        for rival, model in peers.kernel_peers(name).items()
    }


def _large(sets: list[Data]) -> list[Data]:
    return [data for data in sets if len(data.y) >= LARGE and not data.wide]


def forms(sets: Sets) -> Iterator[Outcome]:
    """verify(solver="clarabel") on large sets, beside plain cvxpy's two forms on Clarabel."""
    for data in _large(sets.common):
        X, y, verify = data.X, data.y, partial(svmqp.verify, solver="clarabel")
        yield race(data.name, ours(verify, X, y), {"cvxpy": partial(peers.plain_cvxpy, X, y, 1.0)})


def _linear(sets: list[Data], *, unscaled: bool = False, **settings: Any) -> Iterator[Outcome]:
    for data in sets:
        X, y = data.raw if unscaled else data.X, data.y
        rivals = {"LinearSVC": fitted(LinearSVC(**{"loss": "hinge", **settings}), X, y)}
        yield race(data.name, ours(tightly, X, y, **settings), rivals)


def linear(sets: Sets) -> Iterator[Outcome]:
    """solve(tol=1e-9) on large sets, beside LinearSVC(loss="hinge")."""
    return _linear(_large(sets.linear))


def wide(sets: Sets) -> Iterator[Outcome]:
    """solve on sparse and on wide sets, under both losses, beside LinearSVC on its own problem."""
    for data in (data for data in sets.linear if data.wide or sparse.issparse(data.raw)):
        X, y = data.X, data.y
        for loss in ("hinge", "squared_hinge"):
            fit = ours(svmqp.solve, X, y, loss=loss, intercept="penalised")
            yield race(
                f"{data.name}, {loss}", fit, {"LinearSVC": fitted(LinearSVC(loss=loss), X, y)}
            )


def text(sets: Sets) -> Iterator[Outcome]:
    """solve(tol=1e-9) on wide sets with a free b, beside SVC(kernel="linear")."""
    for data in (data for data in sets.cut if data.wide):
        X, y = data.X, data.y
        yield race(data.name, ours(tightly, X, y), {"SVC": fitted(SVC(kernel="linear"), X, y)})


def rbf(sets: Sets) -> Iterator[Outcome]:
    """solve(tol=1e-9) with the RBF kernel, beside SVC and scikit-learn-intelex."""
    for data in (data for data in sets.cut if not data.wide):
        X, y = data.X, data.y
        yield race(data.name, ours(tightly, X, y, kernel="rbf"), kernel_rivals("SVC", X, y, "rbf"))


def _machines(data: Data, kernel: str) -> Iterator[Outcome]:
    """Race the machines that only LIBSVM and intelex have. ν is 0.5 where that is feasible."""
    X, y, regression = data.X, data.y, data.regression()
    nu = min(0.5, round(1.5 * min((y > 0).mean(), (y < 0).mean()), 2))
    cloud = data.in_unit_cube() if kernel == "linear" else X
    machines = [
        ("SVR", SVRProblem, regression, {}),
        ("NuSVC", NuSVMProblem, (X, y), {"nu": nu}),
        ("NuSVR", NuSVRProblem, regression, {}),
        ("OneClassSVM", OneClassProblem, (cloud,), {}),
    ]
    for name, machine, given, settings in machines[kernel == "linear" :]:
        fit = ours(svmqp.solve, *given, machine=machine, kernel=kernel, **settings)
        rivals = kernel_rivals(name, *(*given, None)[:2], kernel, **settings)
        yield race(f"{data.name}, {name}", fit, rivals)


def family(sets: Sets) -> Iterator[Outcome]:
    """SVR, ν-SVM, ν-SVR and one class with the RBF kernel, beside scikit-learn and intelex."""
    for data in (data for data in sets.cut if not data.wide):
        yield from _machines(data, "rbf")


def linear_family(sets: Sets) -> Iterator[Outcome]:
    """The same with the linear kernel. SVR is beside LinearSVR, on its problem and on all rows."""
    for data in (data for data in sets.common if not data.wide):
        X, y = data.at_most(50_000).regression()
        fit = ours(svmqp.solve, X, y, machine=SVRProblem, intercept="penalised")
        yield race(f"{data.name}, SVR", fit, {"LinearSVR": fitted(LinearSVR(epsilon=0.1), X, y)})
    for data in (data for data in sets.cut if not data.wide):
        yield from _machines(data, "linear")


def unscaled(sets: Sets) -> Iterator[Outcome]:
    """solve(tol=1e-9) on dense data as it is, beside LinearSVC."""
    return _linear([data for data in sets.common if not sparse.issparse(data.raw)], unscaled=True)


def large_c(sets: Sets) -> Iterator[Outcome]:
    """solve(tol=1e-9) with C = 100, beside LinearSVC."""
    return _linear(sets.common, C=100.0)


def squared(sets: Sets) -> Iterator[Outcome]:
    """solve(tol=1e-9) with the squared hinge on large sets, beside LinearSVC."""
    return _linear(_large(sets.linear), loss="squared_hinge")


def tiny(_: Sets) -> Iterator[Outcome]:
    """verify on the 3-point example beside the two plain cvxpy solves."""
    X, y = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1.0, 1, -1])
    rivals: dict[str, Peer] = {"cvxpy": partial(peers.plain_cvxpy, X, y, None)}
    yield race("3 points", ours(svmqp.verify, X, y, C=None), rivals)


def rows(_: Sets) -> None:
    """verify of an SVM and solve of an SVR on many rows of 50 columns, in passes of X @ w."""
    print("| job | rows | s | passes | extra MB | X in MB |\n" + "|---" * 6 + "|")
    for n in (100_000, 1_000_000):
        data = datasets.gaussians(n, 50)
        X, rng, last = data.raw, np.random.default_rng(0), []
        targets = X @ rng.normal(size=50) / 7 + rng.normal(size=n) / 2
        one_pass = best_seconds(partial(np.matmul, X, np.ones(50)), BUDGET)
        svr = ours(svmqp.solve, X, targets, machine=SVRProblem)
        for name, call in (("verify", ours(svmqp.verify, X, data.y)), ("SVR", svr)):
            own = measure(call)
            if not own.result.ok:
                raise SystemExit(own.result.reason)
            passes, sizes = own.seconds / one_pass, f"{own.megabytes:.0f} | {X.nbytes / 1e6:.0f}"
            print(f"| {name} | {n:,} | {own.seconds:.3g} | {passes:.0f} | {sizes} |", flush=True)
            last.append(f"{name} {passes:.0f} passes and {own.megabytes:.0f} MB")
    print(f"\nrows, beside {X.nbytes / 1e6:.0f} MB of X: {', '.join(last)}")


def others(sets: Sets) -> None:
    """Seconds for the hard margin (or its witness), RBF verify, and RBF prediction of X."""
    print("| data | hard margin | RBF solve | RBF verify | predict | SVC predict |")
    print("|---" * 6 + "|")
    for data in sets.cut:
        X, y = data.X, data.y
        solved = measure(ours(svmqp.solve, X, y, kernel="rbf"), BUDGET)
        times = [
            measure(partial(_hard_margin, X, y), BUDGET).seconds,
            solved.seconds,
            measure(ours(svmqp.verify, X, y, kernel="rbf"), BUDGET).seconds,
            best_seconds(partial(solved.result.predict, X), BUDGET),
            best_seconds(partial(SVC().fit(X, y).predict, X), BUDGET),
        ]
        print(f"| {data.name} | {' | '.join(f'{each:.3g}' for each in times)} |", flush=True)


def _hard_margin(X: Any, y: Any) -> Any:
    try:
        return svmqp.verify(SVMProblem(X, y))
    except NotSeparableError as error:
        return error


def cold(_: Sets) -> None:
    """Seconds for each command in a new process, on 300 rows."""
    print("| command | s |\n|---|---|")
    data = datasets.gaussians(300, 10)
    commands = ["verify", "verify d.csv -C 1", "compare d.csv -C 1", "solve d.csv -C 1 -o m.json"]
    commands += ["predict m.json d.csv", "check m.json d.csv", "derive", "exercise", "solvers"]
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "d.csv"), np.column_stack([data.raw, data.y]), "%.6g", ",")
        environment = {**os.environ, "PYTHONPATH": str(Path(svmqp.__file__).parents[1])}
        for command in commands:
            argv = [sys.executable, "-m", "svmqp", *command.split()]
            call = partial(
                subprocess.run, argv, cwd=folder, env=environment, capture_output=True, check=True
            )
            print(f"| `svmqp {command}` | {best_seconds(call):.2f} |", flush=True)


def estimator(sets: Sets) -> None:
    """svm.SVC on few rows and on many classes, beside the faster of SVC and intelex."""
    estimator_table(sets.common)


RACES = (forms, linear, wide, text, rbf, family, linear_family, unscaled, large_c, squared, tiny)
JOBS = {job.__name__: job for job in (*RACES, estimator, rows, others, cold)}
DEFAULT = "forms,linear,wide,rbf,family,linear_family,tiny,estimator,rows"


def _warm_up() -> None:
    """Load every compiled loop, so that no race pays for it."""
    *_, one_hot, words = datasets.generated()
    for data, kernel in ((one_hot, "linear"), (words, "linear"), (one_hot.at_most(1500), "rbf")):
        svmqp.solve(SVMProblem(data.X, data.y, 1.0, kernel=kernel))


def main() -> None:
    """Print one Markdown table for each job."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of files, in place of generated data")
    parser.add_argument("--only", default=DEFAULT, help=f"all, or some of {','.join(JOBS)}")
    parser.add_argument("--rows", type=int, default=5000, help="the most rows for slow peers")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    common = list(datasets.from_folder(args.data) if args.data else datasets.generated())
    more = [] if args.data else list(datasets.for_linear_jobs())
    sets = Sets(common, common + more, [data.at_most(args.rows) for data in common])
    blas = {(each.get("architecture"), each["num_threads"]) for each in threadpool_info()}
    print(f"{os.cpu_count()} cores; (BLAS kernel, threads): {blas}")
    _warm_up()
    for name in JOBS if args.only == "all" else args.only.split(","):
        job = JOBS[name]
        print(f"\n### {name}: {job.__doc__}\n")
        if job not in RACES:
            job(sets)
            continue
        print(HEADER)
        if outcomes := list(job(sets)):
            print(f"\n{summary(name, outcomes)}")


if __name__ == "__main__":
    main()
