"""One refusal for all that is wrong with a file, with options that were seen to read it."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from svmqp.errors import InputError, TooLargeError

# Each round gets one stage further: the layout, the roles, the cells, the gaps and the classes.
MOST_ROUNDS = 12
MOST_LISTED = 15

Result = TypeVar("Result")


class Refusal(InputError):
    """What stops a file from being read.

    Attributes
    ----------
    problems : list of str
    fix : dict
        Keywords of `load` that get past them. Where a problem is a question, they hold one answer.
    works : bool
        Whether the file was read once `fix` was added to the options given.

    Examples
    --------
    >>> Refusal("No.", drop=["a", "b"], header=False, positive="-1").words
    ['--drop', 'a,b', '--no-header', '--positive=-1']
    """

    def __init__(self, *problems: str, **fix: Any) -> None:
        super().__init__(*problems)
        self.problems, self.fix, self.works = list(problems), fix, False

    @property
    def words(self) -> list[str]:
        """`fix`, as words of a command line."""
        words = []
        for name, value in self.fix.items():
            option = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
            text = ",".join(value) if isinstance(value, list) else str(value)
            given = [f"{option}={text}"] if text.startswith("-") else [option, text]
            words += [option] if isinstance(value, bool) else given
        return words

    def account(self) -> str:
        """Return the problems, one to a line."""
        if (count := len(self.problems)) == 1:
            return self.problems[0]
        heading = f"There are {count:,} problems{', which start with' * (count > MOST_LISTED)}:"
        return "\n- ".join([heading, *self.problems[:MOST_LISTED]])

    def __str__(self) -> str:
        return self.account() + f"\nThese options read it: {shlex.join(self.words)}" * self.works


class PastLimit(Refusal, TooLargeError):
    """A refusal because of a stated limit."""


def for_each(read: Callable[[int], Result], columns: Iterable[int]) -> dict[int, Result]:
    """Read every column, and refuse once for all those that cannot be read."""
    results, refusals = {}, []
    for j in columns:
        try:
            results[j] = read(j)
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals:
        raise _joined(refusals)
    return results


def read_or_refuse(read: Callable[..., Result], options: Mapping[str, Any]) -> Result:
    """Return `read(**options)`. After a refusal, follow its advice to find what else is wrong."""
    refusals: list[Refusal] = []
    fix: dict[str, Any] = {}
    for _ in range(MOST_ROUNDS):
        try:
            result = read(**_merged([options, fix]))
        except Refusal as refusal:
            refusals.append(refusal)
        except InputError as error:
            if not refusals:
                raise
            refusals.append(Refusal(f"With {shlex.join(_joined(refusals).words)}: {error}"))
        else:
            if not refusals:
                return result
            raise _joined(refusals, works=True)
        if not refusals[-1].fix:
            break
        fix = _joined(refusals).fix
    raise _joined(refusals)


def _joined(refusals: list[Refusal], *, works: bool = False) -> Refusal:
    problems = dict.fromkeys(problem for each in refusals for problem in each.problems)
    joined = type(refusals[0])(*problems, **_merged(each.fix for each in refusals))
    joined.works = works
    return joined


def _merged(options: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Lists of columns add up, and any other option takes its last value."""
    merged: dict[str, Any] = {}
    for each in options:
        for name, value in each.items():
            if isinstance(value, list):
                merged.setdefault(name, []).extend(value)
            else:
                merged[name] = value
    return merged
