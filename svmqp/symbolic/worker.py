"""Run a computation in another process, which ends itself when the time is up.

A thread cannot be stopped inside compiled code, and signals reach only the main thread and not
Windows. `faulthandler`'s watchdog has neither limit, and it ends the worker even if the caller
has died. Workers are kept between questions, and exit when their input closes.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from svmqp.errors import SVMQPError
from svmqp.symbolic.errors import NoClosedFormError

Answer = TypeVar("Answer")

# The worker takes the caller's import path, so that both run the same code.
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    "import svmqp.symbolic.duality, svmqp.symbolic.worker as worker; worker.serve()"
)


class OutOfTimeError(NoClosedFormError):
    """The time limit passed before an answer was found."""


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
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


def within(seconds: float, function: Callable[..., Answer], *arguments: object) -> Answer:
    """Return `function(*arguments)`, or raise `NoClosedFormError` after `seconds`."""
    worker = _take()
    started = time.monotonic()
    try:
        failed, answer = worker.exchange((seconds, function, arguments))
    except (EOFError, OSError, pickle.UnpicklingError):
        worker.close()
        if time.monotonic() - started < seconds / 2:
            raise NoClosedFormError("the process that runs SymPy stopped") from None
        raise OutOfTimeError(f"stopped after {seconds:g} s; a larger time_limit may help") from None
    except BaseException:
        worker.close()
        raise
    _idle[os.getpid()].append(worker)
    if failed:
        raise NoClosedFormError(answer)
    return cast(Answer, answer)


def serve() -> None:
    """Answer requests on standard input until it closes."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    _send("ready", replies)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        seconds, function, arguments = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            reply = False, function(*arguments)
        except NoClosedFormError as error:
            reply = True, error.args[0]
        except Exception as error:  # SymPy gives up with errors of many kinds.
            reply = True, f"the computation stopped with {type(error).__name__}"
        faulthandler.cancel_dump_traceback_later()
        _send(reply, replies)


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
