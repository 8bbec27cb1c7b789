"""Run a computation in another process, for a number of steps or for a time.

By default the work is counted in function calls, so that no clock decides an answer. SymPy caches
what it has done, which would make that count depend on earlier questions. So each question gets a
fork of one unused worker, or a new worker where there is no fork.

A thread cannot be stopped inside compiled code, and signals reach only the main thread and not
Windows. `faulthandler`'s watchdog, which keeps a time limit, has neither drawback.
"""

import atexit
import faulthandler
import gc
import os
import pickle
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import IO, Any, NoReturn, TypeVar, cast

import sympy as sp
from sympy.core.random import seed

from svmqp.errors import SVMQPError
from svmqp.symbolic.errors import NoClosedFormError

Answer = TypeVar("Answer")

# Function calls for one question: some seconds. The trust-region problem's d* takes a tenth.
MOST_CALLS = 10_000_000
FORKS = hasattr(os, "fork")
# The worker takes the caller's import path, so that both run the same code.
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    "import svmqp.symbolic.program, svmqp.symbolic.worker as worker; worker.serve()"
)


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONHASHSEED": "0"},
        )
        try:
            self.exchange(sys.path)
        except (EOFError, OSError) as error:
            self.close()
            raise SVMQPError(f"Could not start {sys.executable} to run SymPy in.") from error

    def exchange(self, message: object) -> Any:
        _send(message, cast(IO[bytes], self.process.stdin))
        return pickle.load(cast(IO[bytes], self.process.stdout))

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


# By the caller's process id, since a forked child must not share its parent's pipes.
_idle: defaultdict[int, list[_Worker]] = defaultdict(list)


def within(seconds: float | None, function: Callable[..., Answer], *arguments: object) -> Answer:
    """Return `function(*arguments)`, or raise `NoClosedFormError` after `seconds` or MOST_CALLS."""
    worker, answer = _take(), None
    try:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            answer = worker.exchange(pickle.dumps((seconds, function, arguments)))
    finally:
        if answer is not None and FORKS:
            _idle[os.getpid()].append(worker)
        else:
            worker.close()
    if answer is None and seconds:
        raise NoClosedFormError(f"stopped within {seconds:g} s; a larger time_limit may help")
    if answer is None or isinstance(answer, NoClosedFormError):
        raise answer or NoClosedFormError("the process that runs SymPy stopped")
    return cast(Answer, answer)


def serve() -> None:
    """Answer requests on standard input until it closes, or until one runs out of time."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    _prepare()
    _send("ready", replies)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        request = pickle.load(sys.stdin.buffer)
        if not FORKS or not (child := os.fork()):
            _answer(request, replies)
        if os.waitpid(child, 0)[1]:
            return


def _prepare() -> None:
    """Fix what SymPy draws at random, and load once what it would load for each question."""
    seed(0)
    sp.Dummy._base_dummy_index = 0
    x = sp.Symbol("x", real=True)
    sp.simplify(sp.limit(sp.factor(x**2 - 1) / sp.exp(x), x, sp.oo) + x)
    gc.freeze()


def _answer(request: bytes, replies: IO[bytes]) -> NoReturn:
    def finish(reply: object) -> NoReturn:
        sys.settrace(None)
        faulthandler.cancel_dump_traceback_later()
        _send(reply, replies)
        os._exit(0)

    def count_call(*_: object) -> None:
        if next(calls) > MOST_CALLS:
            finish(NoClosedFormError("the search was too long; a time_limit lets it go on"))

    calls, (seconds, function, arguments) = count(), pickle.loads(request)
    if seconds is None:
        sys.settrace(count_call)
    else:
        faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        finish(function(*arguments))
    except NoClosedFormError as error:
        finish(error)
    except Exception as error:  # SymPy gives up with errors of many kinds.
        finish(NoClosedFormError(f"the computation stopped with {type(error).__name__}"))


def _send(message: object, stream: IO[bytes]) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _take() -> _Worker:
    with suppress(IndexError):
        while (worker := _idle[os.getpid()].pop()).process.poll() is not None:
            worker.close()
        return worker
    return _Worker()


@atexit.register
def _close_idle() -> None:
    for worker in _idle.pop(os.getpid(), []):
        worker.close()
