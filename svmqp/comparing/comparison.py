"""`Comparison`: the table of solvers, in every format, and its performance profile."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from svmqp.check.condition import Judged
from svmqp.comparing.trial import Trial
from svmqp.errors import InputError, require_tolerance
from svmqp.render import (
    Block,
    Displayable,
    Heading,
    Table,
    as_csv,
    as_latex,
    as_markdown,
    counted,
    number,
)

SPENT = ("rows given", "calls", "iterations", "solver ms", "range", "set-up ms", "svmqp ms")
PROVED = ("claims", "own gap", "own residual", "polished gap", "residual")
# The clock's resolution in seconds, so that a ratio of times is always defined.
TICK = 1e-7


@dataclass(frozen=True, eq=False)
class Section:
    """One problem and its rows."""

    name: str
    problem: Any
    summary: str
    rows: tuple[Trial, ...]
    notes: Sequence[str]

    def blocks(self) -> list[Block]:
        """Return what was spent, and then what it was worth."""
        spent = [(r.solver, r.form, *_spent(r), "yes" if r.ok else "NO") for r in self.rows]
        proved = [(r.solver, r.form, *_proved(r)) for r in self.rows]
        tables = [
            Table(("solver", "form", *SPENT, "verified"), spent),
            Table(("solver", "form", *PROVED, "verdict"), proved),
        ]
        reasons = dict.fromkeys(f"{row.reason}." for row in self.rows if not row.ok)
        ran = any(row.calls for row in self.rows)
        return [self.summary, *self.notes, *(tables if ran else []), *reasons]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Judged, Displayable):
    """A table of `Trial`s, which can be iterated over. It has a section for each problem."""

    sections: tuple[Section, ...]
    repeats: int

    def __iter__(self) -> Iterator[Trial]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rows(self) -> tuple[Trial, ...]:
        """Every row, problem by problem."""
        return tuple(row for section in self.sections for row in section.rows)

    @property
    def problem(self) -> Any:
        """The problem, or None if there are several."""
        return self.sections[0].problem if len(self.sections) == 1 else None

    @property
    def ok(self) -> bool:
        """Whether every row is verified."""
        return all(row.ok for row in self.rows)

    def profile(self, accuracy: float | None = None) -> dict[tuple[str, str], list[float]]:
        """Return each solver and form's own time on each problem, over the best on that problem.

        A time counts only if the answer is verified or, with `accuracy`, if the solver's own
        answer has a proved relative gap within that. Otherwise the ratio is ∞, as it is where
        the solver does not take the problem.
        """
        if accuracy is not None:
            require_tolerance(accuracy)
        ratios: dict[tuple[str, str], list[float]] = {(r.solver, r.form): [] for r in self.rows}
        for section in (section for section in self.sections if section.rows):
            times = dict.fromkeys(ratios, math.inf)
            times |= {(r.solver, r.form): max(r.time_to(accuracy), TICK) for r in section.rows}
            best = min(times.values())
            for key, own in times.items():
                ratios[key].append(own / best if own < math.inf else own)
        return ratios

    def csv(self) -> str:
        """Return every field of every row, unrounded. Times are in seconds."""
        records = [row.record() for row in self.rows]
        cells = [[_cell(value) for value in record.values()] for record in records]
        return as_csv(Table(list(records[0]), cells))

    def markdown(self) -> str:
        """Return the report as Markdown."""
        return as_markdown(self.blocks())

    def latex(self, *, standalone: bool = True) -> str:
        """Return the report as a file for pdflatex, or only its body."""
        return as_latex(self.blocks(), standalone=standalone)

    def only(self, name: str) -> "Comparison":
        """Return the comparison on the problem of this name."""
        for section in self.sections:
            if section.name == name:
                return Comparison((section,), self.repeats)
        raise InputError(f"No problem is called {name!r}. The first is {self.sections[0].name!r}.")

    def blocks(self) -> list[Block]:
        if len(self.sections) == 1:
            return [*self.sections[0].blocks(), self._method()]
        parts = [block for each in self.sections for block in (Heading(each.name), *each.blocks())]
        return [
            *parts,
            Heading(f"All {len(self.sections)} problems"),
            self._totals(),
            self._method(),
        ]

    def _totals(self) -> Table:
        lines = []
        for key, ratios in self.profile().items():
            own = [row for row in self.rows if (row.solver, row.form) == key]
            logs = [math.log(ratio) for ratio in ratios if ratio < math.inf]
            unproved = sum(row.status == "optimal" and not row.ok for row in own)
            mean = f"{math.exp(sum(logs) / len(logs)):,.1f}" if logs else "-"
            lines.append(
                (*key, f"{len(logs)} of {len(own)}", str(unproved), str(logs.count(0)), mean)
            )
        header = ("verified", "unproved claims", "fastest on", "time over best (geometric mean)")
        return Table(("solver", "form", *header), lines)

    def _method(self) -> str:
        if not self.repeats:
            return "Each row is one solve, with all its calls. Its times may include loading code."
        cold = " A row marked cold failed, and was not timed again."
        return (
            "Each row is one solve, with all its calls: the median by solver time of "
            f"{counted(self.repeats, 'repeat')}, after one more to warm up."
            + cold
            * any(row.calls and not row.repeats for row in self.rows)
        )


def _spent(row: Trial) -> tuple[str, ...]:
    if not row.calls:
        return ("-", "0", *"-----")
    given = "–".join(f"{n:,}" for n in sorted({min(row.rows_given), max(row.rows_given)}))
    given += f" of {row.rows:,}" * (set(row.rows_given) != {row.rows}) + ", scaled" * row.scaled
    return (
        given,
        str(row.calls),
        "-" if row.iterations is None else f"{row.iterations:,}",
        milliseconds(row.solver_seconds),
        f"{milliseconds(row.fastest)}–{milliseconds(row.slowest)}" if row.repeats else "cold",
        milliseconds(row.setup_seconds),
        milliseconds(row.svmqp_seconds),
    )


def _proved(row: Trial) -> tuple[str, ...]:
    errors = (row.gap_before, row.residual_before, row.gap, row.residual)
    verdict = "verified" if row.ok else "NOT VERIFIED"
    return (row.status.partition(":")[0], *(number(each, 2) for each in errors), verdict)


def milliseconds(seconds: Any) -> str:
    """Return a time in milliseconds, to no more places than are worth reading.

    >>> milliseconds(0.00025), milliseconds(0.0021), milliseconds(1.046)
    ('0.25', '2.1', '1,046')
    """
    ms = 1000 * seconds
    return f"{ms:,.{2 if 0 < ms < 1 else 1 if 0 < ms < 100 else 0}f}"


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    return "" if value is None else str(value)
