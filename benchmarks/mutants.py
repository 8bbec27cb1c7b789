"""Weaken the checker in one small way at a time, and see that a test notices: `make mutants`.

Mutants are generated from the syntax tree of every function in `TARGETS`. Each takes its function's
place for a moment, and meets those of its module's tests that call it. Words on the command line
choose among the mutants. The run fails if a survivor is not listed, with its reason, in `HARMLESS`.
"""

import ast
import copy
import gc
import re
import signal
import sys
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import pytest

HARMLESS = Path(__file__).with_name("harmless_mutants.txt")
BOUNDS, ACCURACY, INTERCEPT, CONDENSED, REQUIREMENTS, GENTLE = (
    f"tests/check/test_{name}.py"
    for name in ("bounds", "accuracy", "intercept", "condensed", "requirements", "gentle")
)
SPACES, LONG = "tests/core/test_spaces.py", "tests/core/test_long_numbers.py"
# Each module's tests, and its functions that hold a bound or a requirement.
TARGETS = {
    "check.bounds": (BOUNDS, ".*"),
    "check.accuracy": (ACCURACY, ".*"),
    "check.agreement": (REQUIREMENTS, ".*"),
    "check.intercept": (INTERCEPT, ".*"),
    "check.condensed": (CONDENSED, ".*"),
    "check.kkt": (REQUIREMENTS, ".*"),
    "check.condition": (REQUIREMENTS, ".*(ok|__bool__)"),
    "check.evidence": (REQUIREMENTS, ".*ok"),
    "check.certificate": (REQUIREMENTS, ".*(requirements|failures|is_optimal|admits|requiring)"),
    "check.verdict": (REQUIREMENTS, "(?!_mending_note|_arithmetic$).*"),
    "check.witness": (REQUIREMENTS, "(?!Witness).*"),
    "check.gentle": (GENTLE, "judge_gently|consistency|_closeness|GentleVerdict.ok"),
    "core.balance": (BOUNDS, "balanced"),
    "core.instance": (ACCURACY, ".*(targetless_unit|_contrast)"),
    "core.arithmetic": (SPACES, "float_above|root_above"),
    "core.convexity": (SPACES, "mended_.*|_shifted|_measured|.*refuted"),
    "core.doubled_space": (SPACES, ".*(bounded_.*|combine_error)"),
    "core.hyperplane": (SPACES, ".*(_in_doubt|_float_scores)"),
    "core.kernel_space": (SPACES, ".*(largest|radius|_scores|_sizes|_error|e.product|_of|_loss)"),
    "core.matrix_space": (SPACES, ".*(radius|terms|bounded_scores|combine_error|_absolute_.*)"),
    "core.problem": (SPACES, "Problem.statement"),
    "core.space": (SPACES, ".*(bounded_norm_sq|_underflow)"),
    "core.statement": (SPACES, "Statement.(_target_error|movable)"),
    "core.tiles": (SPACES, "product_terms"),
    "core.digits": (LONG, "Limbs.of"),
    "core.doubles": (LONG, "plus|times|power_of_two"),
    "core.long_kernel": (LONG, "Columns.times|stored_columns|kernel_columns|_sizes"),
    "core.rational": (LONG, ".*(radius|bounded_scores|largest|product|against)"),
}
FLIPS = {"max": "min", "maximum": "minimum", "argmax": "argmin", "all": "any"}
FLIPS |= {"min": "max", "minimum": "maximum"}
ALLOWANCE = re.compile(r".*(error|doubt|slack|rounding|imbalance|drift|cut|noise|mended|miss)$")
# A constant beside one of these only counts roundings, with some to spare.
UNITS = {"u", "UNIT", "DOUBLE_UNIT", "NOISE", "rounding"}
# A test that takes this much processor time has met an endless loop.
SECONDS = 3


@dataclass
class Mutant:
    """A function whose `tree` has the node `old` replaced by `new`."""

    name: str
    tests: str
    function: FunctionType
    tree: ast.FunctionDef
    old: ast.AST
    new: ast.AST

    def __str__(self) -> str:
        return f"{self.name}: {change(ast.unparse(self.old), ast.unparse(self.new))}"

    def code(self) -> CodeType:
        tree = copy.deepcopy(self.tree, {id(self.old): self.new})
        module = ast.fix_missing_locations(ast.Module([tree], []))
        made = compile(module, self.name, "exec").co_consts
        return next(c for c in made if isinstance(c, CodeType) and c.co_name == tree.name)


def change(old: str, new: str) -> str:
    """Describe a change briefly, but well enough to tell it from its function's others."""
    old, new = (each if len(each) <= 60 else f"{each[:29]}…{each[-30:]}" for each in (old, new))
    return " ".join(f"{old} → {new}".split())


def identity(code: CodeType) -> tuple[str, str, int]:
    return code.co_filename, code.co_name, code.co_firstlineno


def weakenings(node: ast.AST) -> Iterator[ast.AST]:
    """Yield what may take this node's place."""
    match node:
        case ast.BinOp(left, ast.Add(), right):
            yield from (left, right)
        case ast.BinOp(left, ast.Sub(), _):
            yield left
        case ast.BinOp(ast.Constant(value), ast.Mult(), right) if value >= 2:
            yield from [right] * (ast.unparse(right).split(".")[-1] not in UNITS)
        case ast.AugAssign():
            yield ast.Pass()
        case ast.Assign([ast.Name(name)], value) if ALLOWANCE.match(name):
            yield changed(node, value=ast.BinOp(ast.Constant(0), ast.Mult(), value))
        case ast.IfExp(_, _, ast.Constant(int() | float() | None) as otherwise):
            yield otherwise
        case ast.BoolOp(_, values):
            for k in range(len(values)):
                rest = values[:k] + values[k + 1 :]
                yield changed(node, values=rest) if len(rest) > 1 else rest[0]
        case ast.If(_, _, []):
            yield ast.Pass()
        case ast.Starred(ast.Name() | ast.Attribute() | ast.Call(), ast.Load()):
            yield ast.Starred(ast.Tuple([], ast.Load()), ast.Load())
        case ast.Call(ast.Name("abs"), [value]):
            yield value
        case ast.Call(ast.Name("Condition"), [_, _, ast.Constant(0), *_]):
            return  # It holds by construction.
        case ast.Call(ast.Name("Condition" | "worst" | "_closeness")):
            waive = ast.parse("__import__('dataclasses').replace(_, residual=0.0)", mode="eval")
            yield changed(waive.body, args=[node])
        case ast.Call(ast.Name(name)) if name in FLIPS:
            yield changed(node, func=ast.Name(FLIPS[name], ast.Load()))
        case ast.Call(ast.Attribute(_, name) as method) if name in FLIPS:
            yield changed(node, func=changed(method, attr=FLIPS[name]))


def changed(node: Any, **fields: Any) -> Any:
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


def mutants() -> Iterator[Mutant]:
    """Yield every mutant of every target."""
    paths = {name: str(import_module(f"svmqp.{name}").__file__) for name in TARGETS}
    live = {identity(f.__code__): f for f in gc.get_objects() if type(f) is FunctionType}
    for short, (tests, pattern) in TARGETS.items():
        module = ast.parse(Path(paths[short]).read_text(encoding="utf-8"))
        classes = [(f"{c.name}.", c) for c in module.body if isinstance(c, ast.ClassDef)]
        for prefix, tree in [(p, t) for p, c in [("", module), *classes] for t in c.body]:
            if isinstance(tree, ast.FunctionDef) and re.fullmatch(pattern, prefix + tree.name):
                function = live[paths[short], tree.name, [*tree.decorator_list, tree][0].lineno]
                name = f"{short.split('.')[1]}.{tree.name}"
                for old in ast.walk(tree):
                    for new in weakenings(old):
                        yield Mutant(name, tests, function, tree, old, new)


def run(test: Any) -> None:
    """Call a test directly, which is many times quicker than through pytest."""
    arguments = dict(test.callspec.params) if hasattr(test, "callspec") else {}
    with pytest.MonkeyPatch.context() as patch:
        test.obj(
            **arguments | ({"monkeypatch": patch} if "monkeypatch" in test.fixturenames else {})
        )


def callers(tests: list[Any]) -> dict[tuple[str, CodeType], list[Any]]:
    """Run the tests as they are, and return those of each file that call each function."""
    found, seconds = defaultdict(list), {}
    for test in tests:
        seen: set[CodeType] = set()
        start = time.process_time()
        sys.settrace(lambda frame, *_, seen=seen: seen.add(frame.f_code))
        run(test)
        sys.settrace(None)
        seconds[test] = time.process_time() - start
        for code in seen:
            found[test.nodeid.split("::")[0], code].append(test)
    return defaultdict(list, {key: sorted(own, key=seconds.get) for key, own in found.items()})


def is_killed(mutant: Mutant, tests: list[Any]) -> bool:
    """Run the tests until one fails. That one goes first for the next mutant."""
    own, mutant.function.__code__ = mutant.function.__code__, mutant.code()
    try:
        for place, test in enumerate(tests):
            signal.setitimer(signal.ITIMER_PROF, SECONDS)
            try:
                run(test)
            except (Exception, pytest.fail.Exception):
                tests.insert(0, tests.pop(place))
                return True
        return False
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        mutant.function.__code__ = own


class Run:
    """Takes the place of pytest's own loop."""

    def __init__(self, chosen: list[Mutant]) -> None:
        self.chosen, self.counts = chosen, Counter[str]()

    def pytest_runtestloop(self, session: Any) -> bool:
        assert not session.testsfailed, "The tests could not be collected."
        signal.signal(signal.SIGPROF, lambda *_: pytest.fail("endless"))
        warnings.simplefilter("error", RuntimeWarning)
        tests = callers(session.items)
        harmless = Counter(HARMLESS.read_text(encoding="utf-8").splitlines())
        for mutant in self.chosen:
            killed = is_killed(mutant, tests[mutant.tests, mutant.function.__code__])
            outcome = "killed" if killed else "harmless" if harmless[str(mutant)] else "survived"
            harmless[str(mutant)] -= outcome == "harmless"  # A line excuses one mutant only.
            self.counts[outcome] += 1
            if outcome == "survived":
                print(mutant, flush=True)
        for test in session.items:  # No mutant has left behind a state that killed the next ones.
            run(test)
        print(f"{len(self.chosen)} mutants:", ", ".join(f"{n} {k}" for k, n in self.counts.items()))
        return True


def main(words: list[str]) -> int:
    loop = Run([each for each in mutants() if any(word in str(each) for word in words or [""])])
    files = sorted({each.tests for each in loop.chosen})
    status = pytest.main(["-qq", "-s", "--assert=plain", *files], plugins=[loop])
    return int(status or loop.counts["survived"] > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
