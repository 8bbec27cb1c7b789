"""Fit many classes one against one, as LIBSVM does, or each against the rest."""

from svmqp.core.arithmetic import Matrix
from svmqp.errors import NotSeparableError
from svmqp.estimator.fits import Fit, Fitter
from svmqp.multiclass import Classes, State, naming, pairs


def fit_pairs(X: Matrix, classes: Classes, state: State, fit: Fitter, *, gram: bool) -> list[Fit]:
    """Fit the pairs (0, 1), (0, 2), …, where X is a kernel's matrix if `gram`.

    The signs are `SVC`'s: of two classes the later is +1, and of more the earlier in each pair.
    """
    if len(classes.labels) == 2:
        return [fit(classes.among_all_rows(state, X, 1, 0))]
    fits = []
    for pair in pairs(len(classes.labels)):
        with naming(classes.title(*pair)):
            try:
                fits.append(fit(*classes.on_own_rows(state, X, *pair, gram=gram)))
            except NotSeparableError:
                # Stated on all rows, which is slower, it gives a witness with the user's rows.
                fits.append(fit(classes.among_all_rows(state, X, *pair)))
    return fits


def fit_against_rest(X: Matrix, classes: Classes, state: State, fit: Fitter) -> list[Fit]:
    """Fit each class against the others. Two classes need one fit, in which the later is +1."""
    if len(classes.labels) == 2:
        return fit_pairs(X, classes, state, fit, gram=False)
    fits = []
    for k in range(len(classes.labels)):
        with naming(classes.title(k, None)):
            fits.append(fit(classes.among_all_rows(state, X, k, None)))
    return fits
