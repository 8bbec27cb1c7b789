"""The steps from any convex cvxpy problem to its dual."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cvxpy as cp

from svmqp.lagrange.dual import worked
from svmqp.lagrange.standard import standard_form
from svmqp.render import Block, Document, Formula, Maths, Step, counted, listed, maths, prose
from svmqp.textbook.algebra import UnreachedError
from svmqp.textbook.steps import NO_GAP, steps

_CONES = {
    "Origin": "equations",
    "HalfLine": "inequalities",
    "SecondOrder": "second-order cones",
    "Rotated": "rotated second-order cones",
}


@dataclass(frozen=True, repr=False)
class Pages(Document):
    """The derivation of a cvxpy problem's dual. See `text`, `latex` and `markdown`.

    Attributes
    ----------
    steps
        The numbered steps, each with a `title`.
    fallback
        None, or what the textbook's rules did not reach. The steps are then the conic dual's.
    """

    steps: tuple[Step, ...]
    fallback: str | None = None

    def blocks(self) -> Sequence[Step]:
        """Return the steps."""
        return self.steps


def pages(problem: cp.Problem, first: int) -> Pages:
    """Return the derivation of the dual that `dualize` gives. Subscripts count from `first`."""
    try:
        return Pages(numbered(steps(worked(problem, first=first).working)))
    except UnreachedError as cause:
        return Pages(numbered(_conic_steps(problem, str(cause))), str(cause))


def numbered(titled: Iterable[Step]) -> tuple[Step, ...]:
    """Return the steps with numbers in their titles."""
    return tuple(replace(step, title=f"{k}. {step.title}") for k, step in enumerate(titled, 1))


def _conic_steps(problem: cp.Problem, cause: str) -> list[Step]:
    form = standard_form(problem)
    kinds = dict.fromkeys(type(block.cone).__name__ for block in form.blocks)
    cones = listed([_CONES.get(kind, f"{kind.lower()} cones") for kind in kinds]) or "no cones"
    sizes = f"{counted(len(form.q), 'unknown')} and {counted(len(form.b), 'row')}"
    negated = ", with the objective negated" * (form.sign < 0)
    primal: list[Block] = [
        f"The rules do not reach {cause}, so this is the conic dual.",
        f"cvxpy restates the problem{negated}, in {sizes}. The cone is a product of {cones}.",
        _line("minimise", "½uᵀPu + qᵀu + r"),
        _line("subject to", "Au + b ∈ K"),
    ]
    least: list[Block] = [
        prose("Rule: a convex quadratic is least where its gradient is zero, here at $u = w$."),
        _line("", "∂L/∂u = Pw + q − Aᵀz = 0"),
    ]
    in_dual = Formula((maths("z"), "∈", Maths("K*", r"K^{\ast}")), "")
    dual = [_line("maximise", "r − ½wᵀPw − bᵀz"), _line("subject to", "Pw + q = Aᵀz"), in_dual]
    kkt = [_line("", "Pu + q = Aᵀz"), _line("", "Au + b ∈ K"), in_dual, _line("", "zᵀ(Au + b) = 0")]
    slater = "Slater's condition asks for a feasible point strictly inside each curved cone. Then"
    return [
        Step("Primal", primal),
        Step("Lagrangian", [_line("", "L = ½uᵀPu + qᵀu + r − zᵀ(Au + b)"), in_dual]),
        Step("Minimising the Lagrangian", least),
        Step("Dual", dual),
        Step("KKT conditions", kkt),
        Step("Recovering the primal", [prose("$u$ is the multiplier of the dual's equation.")]),
        Step("Strong duality", [slater, Formula((NO_GAP,))]),
    ]


def _line(lead: str, formula: str) -> Formula:
    return Formula((maths(formula),), lead)
