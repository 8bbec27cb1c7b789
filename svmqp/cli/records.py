"""Results as the plain records that --json prints."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from svmqp.check.certificate import Certificate
from svmqp.check.condition import Condition
from svmqp.core.problem import Problem
from svmqp.pipeline.solution import Solution
from svmqp.saved.digests import fingerprint, versions


def condition_records(conditions: Iterable[Condition]) -> list[dict[str, Any]]:
    """Return each condition's fields, with its verdict."""
    return [{**asdict(each), "ok": each.ok} for each in conditions]


def certificate_record(certificate: Certificate) -> dict[str, Any]:
    """Return a certificate's verdict, bounds and conditions."""
    names = ("ok", "reason", "lower", "upper", "gap", "relative_gap", "w_error", "score_error")
    return {
        **{name: getattr(certificate, name) for name in (*names, "b_interval", "arithmetic")},
        "conditions": condition_records(certificate.conditions),
        "proofs": condition_records(certificate.proofs),
        "notes": certificate.notes,
    }


def origin_record(problem: Problem) -> dict[str, Any]:
    """Return what a reader needs to tell whether another run had the same data and software."""
    return {"fingerprint": fingerprint(problem), "versions": versions()}


def plane_record(solution: Solution) -> dict[str, Any]:
    """Return the machine and its unknowns. Those that it lacks are None."""
    unknowns = {name: getattr(solution, name) for name in ("w", "b", "rho", "epsilon")}
    return {"machine": solution.problem.machine, **unknowns}


def solution_record(solution: Solution) -> dict[str, Any]:
    """Return an answer, with α given for the support vectors alone."""
    names = ("ok", "solver", "form", "status", "iterations", "objective")
    return {
        **{name: getattr(solution, name) for name in names},
        **plane_record(solution),
        "margin": None if solution.problem.classes is None else solution.margin,
        "support": solution.support,
        "support_alpha": solution.alpha[..., solution.support],
        "steps": solution.steps,
    }
