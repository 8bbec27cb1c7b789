"""The one way in which the symbolic layer declines to answer."""

from svmqp.errors import SVMQPError


class NoClosedFormError(SVMQPError):
    """No answer was found that could be proved. One may still exist.

    >>> print(NoClosedFormError("the time ran out"))
    no closed form found: the time ran out
    """

    def __str__(self) -> str:
        return f"no closed form found: {self.args[0]}"
