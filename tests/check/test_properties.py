"""What theory promises, on generated problems full of ties, offsets and mixed units."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import svmqp
from svmqp.core.arithmetic import floats
from svmqp.errors import NotSeparableError
from tests.check.oracle import KINDS, Sample, as_stored

FAMILIES = pytest.mark.parametrize("kinds", [KINDS[:1], KINDS[1:]], ids=["svm", "others"])


@st.composite
def samples(draw, *, kinds, wild=True, kernels=("linear",)):
    n, d = draw(st.integers(2, 9)), draw(st.integers(1, 3))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    machine, intercept = kinds[rng.integers(len(kinds))]
    X = rng.integers(-3, 4, (n, d)).astype(float)
    y = np.append([1, -1], rng.choice([-1, 1], n - 2))
    weights = np.append([1.0, 1.0], rng.choice(draw(st.sampled_from([[1], [0, 1, 2, 3]])), n - 2))
    X[:, 0] += draw(st.sampled_from([0, 2, 4])) * y
    C = draw(st.sampled_from([None, 2.0**-6, 0.25, 1.0, 64.0]))
    targets = rng.choice([0, 1, 1, 1]) * X[:, 0] + rng.choice([0, 1, 1]) * rng.integers(-2, 3, n)
    epsilon, scaling = rng.choice([0, 0.1, 0.5, 1, 20]), rng.choice([1, 1, 0.3, 100])
    if wild:
        X += draw(st.sampled_from([0, 1e-13, 1e-7, 1])) * rng.normal(size=(n, d))
        X *= 10.0 ** (draw(st.integers(-7, 7)) + draw(st.integers(0, 4)) * rng.integers(-1, 2, d))
        X += draw(st.sampled_from([0, 0, 1, 1e6, 1e12])) * abs(X).max()
        weights *= draw(st.sampled_from([1, 1, 0.1, 1e5])) ** rng.integers(-1, 2, n).astype(float)
        C = C and C * 10.0 ** draw(st.integers(-8, 10))
        unit = 10.0 ** rng.choice([0, 0, -8, -3, 3, 8])
        targets, epsilon = (targets + rng.choice([0, 0, 0.1, 1e9])) * unit, epsilon * unit
    loss = draw(st.sampled_from(["hinge", "hinge", "squared_hinge"]))
    sample = Sample(X, y, weights, C, loss, draw(st.sampled_from(kernels)), machine, intercept)
    if machine == "svm":
        return replace(sample, scaling=scaling)
    if machine == "svr":
        return replace(sample, y=targets, C=C or 1.0, scaling=scaling, epsilon=epsilon)
    nu = rng.choice([Fraction(1, 10**6), Fraction(1, n), Fraction(3, 10), Fraction(1, 2), 1])
    if machine == "nu_svr":
        return replace(sample, y=targets, C=C or 1.0, loss="hinge", nu=Fraction(nu))
    if machine == "nu_svm":
        sides = [as_stored(weights[y == sign]).sum() for sign in (-1, 1)]
        nu *= 2 * min(sides) / sum(sides)
    return replace(sample, y=y if machine == "nu_svm" else y * y, C=1.0, loss="hinge", nu=nu)


def assert_close(sample, best, w, scores, limit):
    counted, total = sample.weights > 0, float(best.alpha.sum() or sample.caps().sum())
    error, reference = sample.score_error(best, scores)
    X = sample.X[counted]
    centred = sample.intercept == "free" and sample.machine != "one_class"
    radius = np.linalg.norm(np.ptp(X, axis=0) if centred else abs(X).max(axis=0)) or 1
    target = 1.0 if sample.machine == "svm" else 0.0
    if sample.tube:
        y = sample.y[counted]
        target = (np.ptp(y) if centred else abs(y).max()) + sample.epsilon
        reference = reference - Fraction(np.median(y)) * centred
    unit = 2 * min(target / radius or np.inf, total * radius)
    size = best.certificate.w_norm
    assert error <= limit * max(target or best.certificate.score_unit, *abs(reference))
    if w is not None:
        zero = size <= 1e-8 * unit if target else size <= 1e-9 * unit  # Then w* counts as zero.
        assert np.linalg.norm(floats(as_stored(w) - best.w)) <= limit * (
            10 * unit if zero else size
        )


@FAMILIES
@given(st.data(), st.booleans(), st.booleans())
def test_the_default_is_right_whatever_the_units(kinds, data, both_forms, screening):
    sample = data.draw(samples(kinds=kinds, kernels=("linear", "linear", "poly")))
    # With kernel values past 1e16, the other machines can end "not verified".
    assume(len(kinds) == 1 or sample.kernel == "linear" or abs(sample.X).max() < 1e4)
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
        zero = side.certificate.condition("w").note and sample.machine != "svm"
        assert zero or side.objective == pytest.approx(best.objective, rel=1e-6, abs=0)
        assert sample.score_error(best, sample.scores(side))[0] <= side.certificate.score_error
        assert_close(sample, best, side.w, sample.scores(side), 1e-5 if len(kinds) == 1 else 1e-4)


@FAMILIES
@given(st.data(), st.integers(0, 2**32), st.tuples(*[st.integers(-17, 1)] * 3))
def test_any_candidate_encloses_the_optimum_and_passes_only_if_close(kinds, data, seed, sizes):
    sample = data.draw(samples(kinds=kinds))
    best, problem = sample.exact(), sample.problem()
    assume(best is not None)
    rng = np.random.default_rng(seed)

    def spoiled(values, size):
        values = floats(np.atleast_1d(values))
        reach = abs(values) if rng.random() < 0.5 else abs(values).max() or 1
        return values + 10.0**size * reach * rng.normal(size=values.shape)

    w, offsets, alpha = map(spoiled, (best.w, best.answer.offsets, best.alpha), sizes)
    unknowns = problem.kind.named(as_stored(offsets))
    certificate = svmqp.check_kkt(problem, w=w, alpha=alpha, **unknowns)
    assert certificate.lower <= best.objective <= certificate.upper
    apart, scores = as_stored(w) - best.w, sample.scores_of(w, as_stored(offsets).mean())
    assert certificate.w_error == np.inf or apart @ apart <= Fraction(certificate.w_error) ** 2
    assert sample.score_error(best, scores)[0] <= certificate.score_error
    if certificate.ok:
        assert_close(sample, best, w, scores, 1.002e-3)


@given(
    samples(wild=False, kinds=KINDS[:1], kernels=("linear", "linear", "rbf")),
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
