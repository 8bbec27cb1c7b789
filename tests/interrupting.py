import contextlib
import signal
import subprocess
import sys
import time


def interrupted(code, delay):
    """Run code until it prints a line, press Ctrl-C, and return its exit code.

    A solver that takes the signal in its last iteration just finishes, so it is pressed again.
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            for _ in range(3):
                time.sleep(delay)
                child.send_signal(signal.SIGINT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    return child.wait(20)
            return None
        finally:
            child.kill()
