"""The verdict on a saved answer. Nothing that the file says about itself is believed."""

from dataclasses import dataclass
from typing import Any

from svmqp.check.certificate import Certificate
from svmqp.check.condition import Judged
from svmqp.check.verdict import DEFAULT_TOLERANCE
from svmqp.core.arithmetic import to_float
from svmqp.core.kernels import Kernel
from svmqp.render import Block, Displayable, Heading, Table, number


@dataclass(frozen=True)
class Match(Judged):
    """One thing in which the file and the data must agree, and what it means if they do not."""

    name: str
    ok: bool
    failure: str


@dataclass(frozen=True)
class Claims:
    """A file's own account of its answer: its objective, to what tolerance, and if it is exact."""

    objective: Any
    tol: float
    exact: bool

    def held_to(self, tol: float | None) -> float:
        """Return the tolerance of the new proof. Only the user can loosen it, never the file."""
        return min(self.tol, DEFAULT_TOLERANCE) if tol is None else tol


@dataclass(frozen=True, repr=False)
class Recheck(Displayable, Judged):
    """The verdict on a saved answer.

    Attributes
    ----------
    comparisons
        Of the file with the data and with its own checksum.
    certificate
        The new proof. It is None if the data is not what was solved.
    """

    summary: str
    comparisons: tuple[Match, ...]
    certificate: Certificate | None

    @property
    def reason(self) -> str:
        """Why the answer is not verified. Empty if it is."""
        reasons = [each.failure for each in self.comparisons if not each.ok]
        if self.certificate is not None and not self.certificate.ok:
            reasons.append(self.certificate.reason)
        return "; ".join(reasons)

    @property
    def ok(self) -> bool:
        """Whether the file is unchanged, belongs to this data, and holds its optimum."""
        return self.certificate is not None and self.certificate.ok and all(self.comparisons)

    def blocks(self) -> list[Block]:
        rows = [(each.name, "ok" if each.ok else "FAILS") for each in self.comparisons]
        evidence = [] if self.certificate is None else self.certificate.evidence()
        verified = "VERIFIED: the saved answer is optimal for this data."
        verdict = Heading(verified if self.ok else f"NOT VERIFIED: {self.reason}.")
        return [self.summary, Table(("saved file", ""), rows), *evidence, verdict]


def rechecked(
    summary: str, matches: list[Match], proof: Certificate, claims: Claims, kernel: Kernel
) -> Recheck:
    """Hold a file's claims against the new proof of its answer."""
    tol = proof.conditions[0].tolerance
    if not proof.ok:
        hint = f"It was solved to a tolerance of {claims.tol:g}. Pass that as --tol to check as "
        hints = [hint + "loosely."] * (claims.tol > tol)
        return Recheck(summary, tuple(matches), proof.noted(*hints))
    near = proof.admits(claims.objective, max(tol, claims.tol))
    wrong = f"the saved objective {number(to_float(claims.objective))} is not optimal"
    own = [Match("objective", near, wrong)]
    if claims.exact and kernel.convex_by_formula and not kernel.transcendental:
        exact = proof.gap == 0 and proof.worst_residual == 0
        own.append(Match("exactness", exact, "the answer is close, but not exact"))
    return Recheck(summary, (*matches, *own), proof)
