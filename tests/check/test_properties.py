"""What theory promises, on generated problems full of ties, offsets and mixed units."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import svmqp
from svmqp.core.arithmetic import floats, fractions, rationals
from svmqp.errors import NotSeparableError


@dataclass
class Sample:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    C: float | None
    loss: str
    kernel: str = "linear"

    def problem(self, convert=lambda values: values):
        C = self.C and np.ravel(convert(np.array([self.C])))[0]
        return svmqp.SVMProblem(
            convert(self.X), self.y, C, self.loss, self.kernel, 0.5, 2, 1, convert(self.weights)
        )

    def exact(self):
        """Solve for the stored floats, and confirm the answer in plain `Fraction`s."""
        try:
            best = svmqp.solve(self.problem(as_stored), exact=True)
        except NotSeparableError as error:
            witness = error.witness
            signed = witness.weights * witness.y.astype(int)
            assert sum(signed) == 0 < min(witness.weights)
            assert signed @ self.gram()[np.ix_(witness.rows, witness.rows)] @ signed == 0
            return None
        y, alpha, caps = self.y, best.alpha, as_stored(self.weights) * Fraction(self.C or 1)
        scores = self.gram() @ (alpha * y)
        xi = np.maximum(1 - y * (scores + best.b), 0) * (caps > 0)
        squared = self.C and self.loss == "squared_hinge"
        norm_sq = (alpha * y) @ scores
        conjugate = sum(a * a / (4 * cap) for a, cap in zip(alpha, caps, strict=True) if cap)
        assert alpha @ y == 0 <= min(alpha)
        assert (self.C and (squared or all(alpha <= caps))) or not any(xi)
        assert norm_sq / 2 + caps @ xi ** (2 if squared else 1) == best.objective
        assert sum(alpha) - norm_sq / 2 - (conjugate if squared else 0) == best.objective
        return best

    def gram(self):
        inner = as_stored(self.X) @ as_stored(self.X).T
        return inner if self.kernel == "linear" else (inner / 2 + 1) ** 2

    def scores(self, solution):
        """Return the exact training scores of the certified numbers."""
        w, b = as_stored(solution.answer.w), as_stored([solution.answer.b])[0]
        linear = self.kernel == "linear"
        return (as_stored(self.X) @ w if linear else self.gram()[:, self.weights > 0] @ w) + b


def as_stored(values):
    array = rationals(values)
    return fractions(array.ravel()).reshape(array.shape)


@st.composite
def samples(draw, *, wild=True, kernels=("linear",)):
    n, d = draw(st.integers(2, 9)), draw(st.integers(1, 3))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = rng.integers(-3, 4, (n, d)).astype(float)
    y = np.append([1, -1], rng.choice([-1, 1], n - 2))
    weights = np.append([1.0, 1.0], rng.choice(draw(st.sampled_from([[1], [0, 1, 2, 3]])), n - 2))
    X[:, 0] += draw(st.sampled_from([0, 2, 4])) * y
    C = draw(st.sampled_from([None, 2.0**-6, 0.25, 1.0, 64.0]))
    if wild:
        X += draw(st.sampled_from([0, 1e-13, 1e-7, 1])) * rng.normal(size=(n, d))
        X *= 10.0 ** (draw(st.integers(-7, 7)) + draw(st.integers(0, 4)) * rng.integers(-1, 2, d))
        X += draw(st.sampled_from([0, 0, 1, 1e6, 1e12])) * abs(X).max()
        weights *= draw(st.sampled_from([1, 1, 0.1, 1e5])) ** rng.integers(-1, 2, n).astype(float)
        C = C and C * 10.0 ** draw(st.integers(-8, 10))
    loss = draw(st.sampled_from(["hinge", "hinge", "squared_hinge"]))
    return Sample(X, y, weights, C, loss, draw(st.sampled_from(kernels)))


def assert_close(sample, best, w, scores, limit):
    counted = sample.weights > 0
    reference = sample.scores(best)[counted]
    low, high = (end - best.b for end in best.b_interval)
    shift = min(max(np.mean(scores[counted] - reference), low), high)
    assert abs(scores[counted] - reference - shift).max() <= limit * max(1, *abs(reference + shift))
    if w is not None:
        size = np.linalg.norm(floats(best.w))
        radius = np.linalg.norm(np.ptp(sample.X[counted], axis=0)) or 1
        unit = 2 * min(1 / radius, float(sum(best.alpha)) * radius)
        scale = size if size > 1e-8 * unit else 10 * unit  # Below that, w* counts as zero.
        assert np.linalg.norm(floats(as_stored(w) - best.w)) <= limit * scale


@given(samples(kernels=("linear", "linear", "poly")), st.booleans(), st.booleans())
def test_the_default_is_right_whatever_the_units(sample, both_forms, screening):
    best = sample.exact()
    call = svmqp.verify if both_forms else svmqp.solve
    if best is None:
        with pytest.raises(NotSeparableError):
            call(sample.problem(), screening=screening)
        return
    result = call(sample.problem(), screening=screening)
    assert result.ok
    for side in (result.primal, result.dual) if both_forms else (result,):
        assert side.certificate.lower <= best.objective <= side.certificate.upper
        assert side.objective == pytest.approx(best.objective, rel=1e-6, abs=0)
        assert_close(sample, best, side.w, sample.scores(side), 1e-5)


@given(samples(), st.integers(0, 2**32), st.tuples(*[st.integers(-17, 1)] * 3))
def test_any_candidate_encloses_the_optimum_and_passes_only_if_close(sample, seed, sizes):
    best = sample.exact()
    assume(best is not None)
    rng = np.random.default_rng(seed)

    def spoiled(values, size):
        values = floats(np.atleast_1d(values))
        reach = abs(values) if rng.random() < 0.5 else abs(values).max() or 1
        return values + 10.0**size * reach * rng.normal(size=len(values))

    w, b, alpha = map(spoiled, (best.w, best.b, best.alpha), sizes)
    certificate = svmqp.check_kkt(sample.problem(), w=w, b=b, alpha=alpha)
    assert certificate.lower <= best.objective <= certificate.upper
    apart = as_stored(w) - best.w
    assert certificate.w_error == np.inf or apart @ apart <= Fraction(certificate.w_error) ** 2
    if certificate.ok:
        assert_close(sample, best, w, as_stored(sample.X) @ as_stored(w) + Fraction(b[0]), 1.002e-3)


@given(
    samples(wild=False, kernels=("linear", "linear", "rbf")),
    st.integers(0, 2**32),
    st.integers(0, 5),
)
def test_symmetries_act_as_theory_says(sample, seed, kind):
    rng = np.random.default_rng(seed)
    X, y, weights = sample.X, sample.y, sample.weights
    order, sign, factor = rng.permutation(len(y)), 1, 1.0

    def move(points):
        return points

    if kind == 0:
        other = replace(sample, X=X[order], y=y[order], weights=weights[order])
    elif kind == 1:
        other, sign = replace(sample, y=-y), -1
    elif kind == 2:
        counts = weights.astype(int)
        other = replace(
            sample, X=X.repeat(counts, 0), y=y.repeat(counts), weights=np.ones(counts.sum())
        )
    else:
        matrix, offset = np.eye(X.shape[1]), rng.integers(-(2**30), 2**30) * (kind == 3)
        if kind == 4 and sample.C:
            matrix = np.linalg.qr(rng.normal(size=matrix.shape))[0]
        elif kind == 5 and sample.kernel == "linear":
            factor = 2.0 ** rng.integers(-30, 30)

        def move(points):
            return factor * points @ matrix + offset

        other = replace(sample, X=move(X), C=sample.C and sample.C / factor**2)
    try:
        first = svmqp.solve(sample.problem())
    except NotSeparableError:
        with pytest.raises(NotSeparableError):
            svmqp.solve(other.problem())
        return
    second = svmqp.solve(other.problem())
    assert second.objective * factor**2 == pytest.approx(first.objective, rel=1e-6)
    assert sign * second.decision_function(move(X)) == pytest.approx(
        first.decision_function(X), abs=1e-5
    )
