"""svmqp beside its peers, in one run with the same threads: `make bench`.

Our times include building the problem and its certificate. "Off by" is how far a tool's
objective lies above the certified optimum, relatively; for svmqp it is the proved gap.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_info

import svmqp
from benchmarks import datasets, peers
from benchmarks.datasets import Data
from benchmarks.measure import best_seconds, measure
from svmqp.errors import NotSeparableError

HEADER = "| data | svmqp s | MB | off by | peer | s | MB | off by | ratio |\n" + "|---" * 9 + "|"
# Peers would take many minutes on more rows than this.
MOST_KERNEL_ROWS = 50_000
Peer = Callable[[], tuple[Any, float]]


def race(name: str, ours: Callable[[], Any], rivals: dict[str, Peer]) -> float:
    """Print a row for each peer, and return the ratio to the fastest."""
    own = measure(ours)
    proof, problem, ratios = own.result.certificate, own.result.problem, []
    if not own.result.ok:
        raise SystemExit(f"{name}: {own.result.reason}")
    left = f"| {name} | {own.seconds:.3g} | {own.megabytes:.0f} | {proof.relative_gap:.0e}"
    for rival, call in rivals.items():
        other = measure(call)
        w, b = other.result
        value = svmqp.check_kkt(problem, w=w, b=b, alpha=np.zeros(problem.n)).primal_objective
        off = max(value / proof.lower - 1, 0)
        ratios.append(other.seconds / own.seconds)
        right = f"{other.seconds:.3g} | {other.megabytes:.0f} | {off:.0e} | {ratios[-1]:.3g}×"
        print(f"{left} | {rival} | {right} |", flush=True)
    return min(ratios)


def fitted(model: Any, X: Any, y: Any, *, linear: bool = True) -> Peer:
    """Return a call that fits a scikit-learn model."""
    return lambda: peers.coefficients(model.fit(X, y), len(y), linear=linear)


def ours(call: Callable[..., Any], X: Any, y: Any, **settings: Any) -> Callable[[], Any]:
    """Return a call that builds the problem and solves or verifies it."""
    return lambda: call(svmqp.SVMProblem(X, y, **{"C": 1.0, **settings}))


def forms(sets: list[Data]) -> Iterator[float]:
    """verify(solver="clarabel") beside the plain cvxpy primal and dual on Clarabel."""
    for data in (data for data in sets if not data.wide):
        X, y, verify = data.X, data.y, partial(svmqp.verify, solver="clarabel")
        yield race(data.name, ours(verify, X, y), {"cvxpy": partial(peers.plain_cvxpy, X, y, 1.0)})


def linear(sets: list[Data], *, unscaled: bool = False, **settings: Any) -> Iterator[float]:
    """solve(tol=1e-9) beside LinearSVC at its defaults, and on wide data beside SVC too."""
    for data in sets:
        X, y = data.raw if unscaled else data.X, data.y
        rivals = {"LinearSVC": fitted(LinearSVC(**{"loss": "hinge", **settings}), X, y)}
        if data.wide and not settings:
            rivals = {"SVC": fitted(SVC(kernel="linear"), X, y), **rivals}
        yield race(data.name, ours(partial(svmqp.solve, tol=1e-9), X, y, **settings), rivals)


def rbf(sets: list[Data]) -> Iterator[float]:
    """solve(tol=1e-9) with the RBF kernel, beside SVC and scikit-learn-intelex."""
    for data in (data for data in sets if len(data.y) <= MOST_KERNEL_ROWS and not data.wide):
        X, y = data.X, data.y
        models = peers.kernel_peers().items()
        rivals = {name: fitted(model(), X, y, linear=False) for name, model in models}
        yield race(data.name, ours(partial(svmqp.solve, tol=1e-9), X, y, kernel="rbf"), rivals)


def unscaled(sets: list[Data]) -> Iterator[float]:
    """The linear job on dense data as it is."""
    return linear([data for data in sets if isinstance(data.raw, np.ndarray)], unscaled=True)


def large_c(sets: list[Data]) -> Iterator[float]:
    """The linear job with C = 100."""
    return linear(sets, C=100.0)


def squared(sets: list[Data]) -> Iterator[float]:
    """The linear job with the squared hinge."""
    return linear(sets, loss="squared_hinge")


def tiny(_: list[Data]) -> Iterator[float]:
    """verify on the 3-point example beside the two plain cvxpy solves."""
    X, y = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1.0, 1, -1])
    rivals: dict[str, Peer] = {"cvxpy": partial(peers.plain_cvxpy, X, y, None)}
    yield race("3 points", ours(svmqp.verify, X, y, C=None), rivals)


def rows(_: list[Data]) -> None:
    """verify on many rows, in passes of X @ w."""
    print("| rows | s | passes | extra MB | X in MB |\n|---|---|---|---|---|")
    for n in (100_000, 1_000_000):
        data = datasets.gaussians(n, 50)
        own = measure(ours(svmqp.verify, data.raw, data.y))
        passes = own.seconds / best_seconds(partial(np.matmul, data.raw, np.ones(50)))
        sizes = f"{own.megabytes:.0f} | {data.raw.nbytes / 1e6:.0f}"
        if not own.result.ok:
            raise SystemExit(own.result.reason)
        print(f"| {n:,} | {own.seconds:.3g} | {passes:.0f} | {sizes} |", flush=True)


def others(sets: list[Data]) -> None:
    """Seconds for the hard margin (or its witness), RBF verify, and RBF prediction of X."""
    print(
        "| data | hard margin | RBF solve | RBF verify | predict | SVC predict |\n"
        + "|---" * 6
        + "|"
    )
    for data in (data for data in sets if len(data.y) <= 20_000):
        X, y = data.X, data.y
        solved = measure(ours(svmqp.solve, X, y, kernel="rbf"))
        times = [
            measure(partial(_hard_margin, X, y)).seconds,
            solved.seconds,
            measure(ours(svmqp.verify, X, y, kernel="rbf")).seconds,
            best_seconds(partial(solved.result.predict, X)),
            best_seconds(partial(SVC().fit(X, y).predict, X)),
        ]
        print(f"| {data.name} | {' | '.join(f'{each:.3g}' for each in times)} |", flush=True)


def _hard_margin(X: Any, y: Any) -> Any:
    try:
        return svmqp.verify(svmqp.SVMProblem(X, y))
    except NotSeparableError as error:
        return error


def cold(_: list[Data]) -> None:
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


RACES = (forms, linear, rbf, unscaled, large_c, squared, tiny)
JOBS = {job.__name__: job for job in (*RACES, rows, others, cold)}


def main() -> None:
    """Print one Markdown table for each job."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of files, in place of generated data")
    parser.add_argument("--only", default=",".join(JOBS), help=f"some of {','.join(JOBS)}")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    sets = list(datasets.from_folder(args.data) if args.data else datasets.generated())
    blas = {(each.get("architecture"), each["num_threads"]) for each in threadpool_info()}
    print(f"{os.cpu_count()} cores; (BLAS kernel, threads): {blas}")
    for name in args.only.split(","):
        job = JOBS[name]
        print(f"\n### {name}: {job.__doc__}\n")
        if job not in RACES:
            job(sets)
            continue
        print(HEADER)
        ratios = list(job(sets))
        if ratios:
            mean = math.prod(ratios) ** (1 / len(ratios))
            print(
                f"\nAgainst the fastest peer: geometric mean {mean:.3g}×, worst {min(ratios):.3g}×"
            )


if __name__ == "__main__":
    main()
