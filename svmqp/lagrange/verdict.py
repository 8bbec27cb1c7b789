"""What `check_dual` found, and what that suggests about the dual."""

from collections import defaultdict
from dataclasses import dataclass
from numbers import Real

import numpy as np

from svmqp.check.condition import Judged
from svmqp.check.conic.comparison import Outcome
from svmqp.core.matrix_space import dense
from svmqp.lagrange.instances import TrialInput
from svmqp.render import Block, Displayable, Heading, Table, counted, number, vector

# Rows of a counterexample, and undecided instances, that are printed.
MOST_LISTED = 12
# Two values count as opposite if their sum is this small against either. It only words a hint.
OPPOSITE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class DualTrial:
    """The comparison on one instance.

    Attributes
    ----------
    instance
        The data. It unpacks to X, y, C and any further parameters.
    outcome
        "uninformative" means that the values are consistent, but both 0 or both infinite.
    primal, dual
        The optimal values, NaN where unknown. A negated dual's value has been negated back.
    sign
        1 if the primal minimises, −1 if it maximises.
    negated
        Whether the dual has the primal's sense, as a dual written as a minimisation does.
    reason
        Why the trial is undecided, or why the dual is not convex.
    proved
        Whether the agreement or the difference rests on proofs, and not on tight solves alone.
    """

    instance: TrialInput
    outcome: Outcome
    primal: float = np.nan
    dual: float = np.nan
    sign: int = 1
    negated: bool = False
    reason: str = ""
    proved: bool = False

    @property
    def overshoots(self) -> bool:
        """Whether the dual's value is on the side that weak duality forbids."""
        return self.sign * self.dual > self.sign * self.primal

    @property
    def hint(self) -> str:
        """Say what kind of mistake a difference like this one suggests."""
        if self.outcome != "differs":
            return self.reason
        beyond, short = ("above", "below") if self.sign == 1 else ("below", "above")
        if abs(self.primal + self.dual) < OPPOSITE_TOLERANCE * abs(self.primal):
            return "The values differ only in sign: check the objective's sign against its sense."
        if self.overshoots:
            return (
                f"The dual is {beyond} the primal, which weak duality forbids: look for a missing "
                "or loosened constraint, or a wrong factor or sign in the objective."
            )
        return (
            f"The dual is {short} the primal: look for a stray or tightened constraint, or a wrong "
            "factor or sign in the objective. A right dual does this only if Slater's condition "
            "fails."
        )


@dataclass(frozen=True, repr=False)
class DualCheck(Judged, Displayable):
    """The result of `check_dual`.

    Attributes
    ----------
    trials
        Every instance that was tried, in order. Trying stops at the first difference.
    counterexample
        The simplest instance found on which the dual is wrong, with both values, or None.

    Examples
    --------
    >>> DualCheck(trials=(), counterexample=None).ok
    False
    """

    trials: tuple[DualTrial, ...]
    counterexample: DualTrial | None

    @property
    def agreed(self) -> int:
        """The number of instances on which both have the same finite value other than 0."""
        return sum(trial.outcome == "agrees" for trial in self.trials)

    @property
    def undecided(self) -> tuple[DualTrial, ...]:
        """The instances on which no solver gave an answer that could be confirmed."""
        return tuple(trial for trial in self.trials if trial.outcome == "undecided")

    @property
    def ok(self) -> bool:
        """Whether the dual agreed on some instance, differed on none and left none undecided."""
        return self.counterexample is None and self.agreed > 0 and not self.undecided

    def blocks(self) -> list[Block]:
        """Return the verdict, with the counterexample or the instances left undecided."""
        blocks = (
            self._summary() if self.counterexample is None else _refutation(self.counterexample)
        )
        if self.counterexample is not None and self.counterexample.instance.real_targets:
            blocks.append(
                "No difference was found with labels ±1, only with real targets. If the dual is "
                "meant for labels alone, pass real_targets=False."
            )
        if any(trial.negated for trial in self.trials):
            sense = "minimisation" if self.trials[-1].sign == 1 else "maximisation"
            blocks.append(f"The dual is written as a {sense}, so its value was negated.")
        return blocks

    def _summary(self) -> list[Block]:
        agrees = f"agrees on {counted(self.agreed, 'instance')}"
        blocks: list[Block] = [Heading(f"The dual {agrees}.")]
        if self.ok:
            proved = sum(trial.proved for trial in self.trials if trial.outcome == "agrees")
            blocks.append(
                f"On {proved} of them that is proved. For other data it is only evidence."
            )
        else:
            blocks = [Heading(f"Undecided: the dual {agrees}, and no difference was confirmed.")]
        blocks.append(_coverage([trial.instance for trial in self.trials]))
        if idle := len(self.trials) - self.agreed - len(self.undecided):
            blocks.append(f"On {idle} more, both values are 0 or infinite, which shows little.")
        if self.undecided:
            rows = [(str(trial.instance), trial.reason) for trial in self.undecided[:MOST_LISTED]]
            blocks.append(f"{len(self.undecided)} could not be decided. Try another solver or tol.")
            blocks.append(Table(("instance", "reason"), rows))
        return blocks


def _coverage(instances: list[TrialInput]) -> str:
    """Say which data and which values were tried."""
    labelled = sum(bool(np.isin(each.y, (-1, 1)).all()) for each in instances)
    parts = [
        f"{labelled} with labels ±1",
        f"{len(instances) - labelled or 'none'} with other targets",
    ]
    ranges = defaultdict(list)
    for each in instances:
        sizes = zip(("rows", "columns"), np.shape(each.X), strict=False)
        for name, value in (*sizes, *each.parameters.items()):
            if isinstance(value, Real):
                ranges[name].append(value)
    for name, values in ranges.items():
        low, high = number(min(values)), number(max(values))
        parts.append(f"{name} {low}" if low == high else f"{name} from {low} to {high}")
    return f"Covered: {'; '.join(parts)}."


def _refutation(trial: DualTrial) -> list[Block]:
    if trial.outcome == "not convex":
        return [Heading("The dual is not convex as written; a Lagrange dual is."), trial.hint]
    X, y, *_ = trial.instance
    blocks: list[Block] = [
        Heading("The dual does not match the primal."),
        f"Counterexample, shrunk from the case {trial.instance}:",
    ]
    if np.ndim(X) == 2 and np.shape(y) == X.shape[:1]:
        shown = zip(dense(X[:MOST_LISTED]), y, strict=False)
        blocks.append(Table(("x", "y"), [(vector(row), str(label)) for row, label in shown]))
    worst = trial.sign * np.inf
    values = f"Primal {_value(trial.primal, worst)}, dual {_value(trial.dual, -worst)}."
    return [*blocks, values, trial.hint]


def _value(value: float, infeasible: float) -> str:
    if np.isfinite(value):
        return number(value, 9)
    return f"{value} ({'infeasible' if value == infeasible else 'unbounded'})"
