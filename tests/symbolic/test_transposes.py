import pytest

from svmqp.errors import InputError
from svmqp.lagrange import Program
from svmqp.symbolic.parsing import parse


@pytest.mark.parametrize(
    "text",
    [
        *("c^T*x", "c ^ T x", "c^Tx", "c**T*x", "c^(T)*x", "c^{T} x", r"c^\top x", "c^t*x"),
        *("c'*x", "c′x", "c.T*x", "(A*x).T*y", "cᵀx", "cᵀ*x", "x^T*Q*x/2", "transpose(c)*x"),
    ],
)
def test_a_transpose_is_refused_with_what_to_write(text):
    with pytest.raises(InputError, match=r"transpose.*c1\*x1 \+ c2\*x2"):
        Program(text, "x>=0")


def test_a_transpose_in_a_constraint_is_refused():
    with pytest.raises(InputError, match="transpose"):
        Program("y", "A^T*y <= c")


@pytest.mark.parametrize("text", ["T^2*x", "e^t + x", "e^(t)*x", "x^theta", "2^T1", "1.5*T"])
def test_powers_and_names_that_are_no_transpose_are_read(text):
    assert len(parse(text, {})) == 1
