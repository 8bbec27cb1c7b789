"""What happened on the way to an answer, and the words for it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from svmqp.core.instance import Form
from svmqp.render import counted

if TYPE_CHECKING:
    from svmqp.pipeline.claims import Iterates


class Event:
    """One step. Those that are `disclosed` stand in the report, since they bear on its reading."""

    disclosed: ClassVar[bool] = True


@dataclass(frozen=True)
class Screened(Event):
    """The solver got `kept` of so many `rows`."""

    rows: int
    kept: int
    rounds: int

    def __str__(self) -> str:
        rounds = counted(self.rounds, "round")
        return f"screened {self.rows:,} rows down to {self.kept:,} in {rounds}, checking every row"


@dataclass(frozen=True)
class Scaled(Event):
    """The solver got the rows in other units."""

    scale: float
    centred: bool

    def __str__(self) -> str:
        rows = "centred the rows and divided them" if self.centred else "divided the rows"
        return f"{rows} by {self.scale:g}"


@dataclass(frozen=True)
class Ran(Event):
    """One call of a solver: what it was given, what it said, and what it spent.

    Of the call's `seconds`, `own_seconds` were spent solving, and the rest in setting up.
    """

    disclosed = False
    solver: str
    form: Form
    rows: int
    tol: float | None
    status: str
    answered: bool
    iterations: int | None
    seconds: float
    own_seconds: float
    scaled: bool
    iterates: "Iterates | None" = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        did = "solved" if self.answered else "gave no answer to"
        return f"{self.solver} {did} the {self.form} and said: {self.status}"


@dataclass(frozen=True)
class StartedWith(Event):
    """A solver's usual method was not what did most of its work."""

    method: str

    def __str__(self) -> str:
        return f"started with {self.method}"


@dataclass(frozen=True)
class AskedAgain(Event):
    """The same solver is run once more."""

    solver: str
    tol: float | None
    because: str

    def __str__(self) -> str:
        how = "in other units" if self.tol is None else f"for a tolerance of {self.tol:.0e}"
        return f"asked {self.solver} again, {how}, because {self.because}"


@dataclass(frozen=True)
class WentOn(Event):
    """A native solver sharpened its own answer."""

    disclosed = False
    solver: str
    tol: float | None

    def __str__(self) -> str:
        return f"{self.solver} went on to a violation of {self.tol:.0e}, in place of polish"


@dataclass(frozen=True)
class Polished(Event):
    """Polish found the optimum."""

    disclosed = False
    corrections: int

    def __str__(self) -> str:
        return f"polished with {counted(self.corrections, 'correction')}"


@dataclass(frozen=True)
class NotPolished(Event):
    """Polish did not, or its result was not used."""

    because: str

    def __str__(self) -> str:
        return f"not polished: {self.because}"


@dataclass(frozen=True)
class Finished(Event):
    """An answer was taken to so many bits, or with None to exact rationals."""

    disclosed = False
    bits: int | None

    def __str__(self) -> str:
        return f"finished to {self.bits} bits" if self.bits else "finished in rationals"


@dataclass(frozen=True)
class MovedOn(Event):
    """ "auto" gave up on a solver."""

    because: str

    def __str__(self) -> str:
        return f"moved on, because {self.because}"


@dataclass(frozen=True)
class LastResort(Event):
    """The answer comes from higher precision, and may have `long` coefficients."""

    bits: int | None
    long: bool

    def __str__(self) -> str:
        precise = f"to {self.bits} bits" if self.bits else "in rationals"
        kept = ", and kept coefficients longer than float64" * self.long
        return f"solved {precise}, as the last resort{kept}"


@dataclass(frozen=True)
class Remark(Event):
    """A step that has no particulars."""

    words: str

    def __str__(self) -> str:
        return self.words


OUT_OF_TIME = Remark("ran out of time")
KEPT_GUESS = Remark("kept the screening's own estimate")
KEPT_POLISH = Remark("kept the optimum that polish found, which is no solver's own answer")
NO_LAST_RESORT = Remark(
    "higher precision did not reach an answer, or the problem is too large for it"
)
UNDECIDABLE = Remark(
    "stopped, because the classes look inseparable, but the rounding in the kernel matrix leaves "
    "no proof of that. Pass C for a soft margin, or the points with a built-in kernel"
)
