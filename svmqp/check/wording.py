"""The conditions of the per-row record, in each machine's own notation."""

from dataclasses import dataclass

from svmqp.core.problem import Problem


@dataclass(frozen=True)
class Wording:
    """How a machine writes each requirement."""

    stationarity: str
    balance: str
    primal_feasibility: str
    dual_feasibility: str
    slackness: str
    offsets: str
    convexity: str


def wording_of(problem: Problem) -> Wording:
    """Return the notation of this problem's machine, loss and intercept."""
    loss, machine = problem.row_loss, problem.machine
    term, alphas, cap = "αᵢyᵢ", "αᵢ", "Cᵢ" if problem.C else "sᵢ"
    constraint, surplus = "yᵢ·scoreᵢ ≥ 1", "yᵢ·scoreᵢ − 1"
    balance, offsets = "Σαᵢyᵢ = 0", "b is"
    if problem.kind.tube:
        term, alphas, balance = "(αᵢ − αᵢ*)", "αᵢ, αᵢ*", "Σ(αᵢ − αᵢ*) = 0"
        constraint, surplus = "|yᵢ − scoreᵢ| ≤ ε", "ε ∓ (yᵢ − scoreᵢ)"
    if machine == "nu_svm":
        constraint, surplus = "yᵢ·scoreᵢ ≥ ρ", "yᵢ·scoreᵢ − ρ"
        balance, offsets = f"{balance}, Σαᵢ = νS", "b and ρ are"
    elif machine == "nu_svr":
        balance, offsets = f"{balance}, Σ(αᵢ + αᵢ*) = CνS", "b and ε are"
    elif machine == "one_class":
        constraint, surplus = "w·xᵢ ≥ ρ", "w·xᵢ − ρ"
        term, balance, offsets = "αᵢ", "Σαᵢ = νS", "ρ is"
    scaled = "" if problem.intercept_scaling == 1 else "scaling²·"
    balance = {"free": balance, "none": "there is no b", "penalised": f"b = {scaled}Σ{term}"}[
        problem.intercept
    ]
    if loss.hard:
        slackness = f"αᵢ({surplus}) = 0"
    else:
        constraint += f" {'+' if problem.kind.tube else '−'} ξᵢ, ξᵢ ≥ 0"
        paid = f" = ({cap} − αᵢ)ξᵢ" if loss.capped else ", αᵢ = 2Cᵢξᵢ"
        slackness = f"αᵢ({surplus} + ξᵢ) = 0{paid}"
    whole = problem.intercept != "free" or machine == "one_class"
    return Wording(
        f"w = Σ{term}xᵢ",
        balance,
        constraint,
        f"0 ≤ {alphas} ≤ {cap}" if loss.capped else f"{alphas} ≥ 0",
        slackness,
        "b = 0" if problem.intercept == "none" else f"{offsets} best for this w",
        "K ⪰ 0" if whole else f"K ⪰ 0 on Σ{term} = 0",
    )
