"""What "auto" tries first, and when screening pays."""

from svmqp.core.instance import Form, Instance
from svmqp.solvers import sweeps
from svmqp.solvers.compiling import allowance
from svmqp.solvers.newton import LARGEST_KERNEL_FACTOR
from svmqp.solvers.registry import is_installed

# Screening pays from this many rows: for cvxpy's solvers, and for the native ones.
SCREEN_FOR_CVXPY = 600
SCREEN_FOR_NATIVE = 3000
SCREEN_KERNEL = 1000
# cvxpy's solvers go first while rows × rank², about the cost of an iteration, is under this,
# and are not tried at all past the second figure, or past that many entries.
QUICK_FOR_CVXPY = 6.4e7
TOO_SLOW_FOR_CVXPY = 1e10
MOST_CVXPY_ENTRIES = 3e6
# Past this many columns, screening is no cheaper than Newton's method itself.
NARROW = 600
SMO_STEPS_PER_ROW = 100
SMO_ROWS = 100
# BLAS starts no threads under the first size, and profits from them over the second.
FEWEST_THREADED_ENTRIES = 5000
LONG_PASS_ENTRIES = 10**7


def screening_pays(svm: Instance, *, native: bool) -> bool:
    """Tell whether to screen before handing `svm` to a solver."""
    if not svm.space.linear:
        return svm.n > SCREEN_KERNEL
    if not native:
        return svm.n > SCREEN_FOR_CVXPY
    helps = svm.penalty != "squared_hinge" and svm.space.width <= NARROW
    return helps and svm.n > SCREEN_FOR_NATIVE


def prefers_one_thread(svm: Instance) -> bool:
    """Threads cost BLAS more than they give, except on long passes and large factors."""
    entries = getattr(svm.space, "entries", svm.n**2)
    if not svm.space.linear:
        return entries > FEWEST_THREADED_ENTRIES
    return FEWEST_THREADED_ENTRIES < entries < LONG_PASS_ENTRIES


def auto_solvers(
    svm: Instance, form: Form | None, *, textbook: bool, screened: bool
) -> list[tuple[str, Form]]:
    """List the solvers to try on `svm`, which is the screened problem if there is one.

    With `textbook`, cvxpy's solvers come first wherever they are quick. A solver of the other
    form comes last.
    """
    # Under a kernel, screening has already paid for compiling SMO, which is then far quicker.
    compiled = screened and not svm.space.linear
    quick_work = QUICK_FOR_CVXPY / (20 if compiled else 1)
    work = svm.n * _rank(svm, look=textbook or form == "dual") ** 2
    general = ["clarabel", *(["piqp"] if is_installed("piqp") else [])]
    if work > TOO_SLOW_FOR_CVXPY or getattr(svm.space, "entries", 0) > MOST_CVXPY_ENTRIES:
        general = []
    cvxpy: list[tuple[str, Form]] = [(name, form or "primal") for name in general]
    native: list[tuple[str, Form]] = [("newton", "primal")]
    if not svm.space.linear and (
        compiled or svm.n > SCREEN_KERNEL or (not textbook and _smo_pays(svm))
    ):
        native.insert(0, ("smo", "dual"))
    elif work > QUICK_FOR_CVXPY and svm.n <= 10 * svm.space.width:
        native.append(("smo", "dual"))
    own = [pair for pair in native if form in (None, pair[1])]
    others = [pair for pair in native if pair not in own]
    quick = work <= quick_work and (textbook or form == "dual")
    return (cvxpy + own if quick else own + cvxpy) + others[-1:]


def _smo_pays(svm: Instance) -> bool:
    """Newton spares a small problem the wait for compilation, but many of them add up."""
    return svm.n >= SMO_ROWS and allowance.is_spent(svm.n**2 / 10)


def sweeps_pay(svm: Instance, *, textbook: bool) -> bool:
    """Tell whether to begin with SMO's sweeps over all rows, which need Numba."""
    for_cvxpy = textbook and svm.n <= SCREEN_FOR_NATIVE
    return not for_cvxpy and sweeps.suits(svm) and allowance.is_spent(svm.X.nnz)


def first_try_options(name: str, svm: Instance) -> dict[str, int]:
    """SMO crawls on an ill-conditioned matrix, so it is cut short if Newton can take over."""
    if name == "smo" and svm.n <= LARGEST_KERNEL_FACTOR:
        return {"max_iter": (SMO_STEPS_PER_ROW + sweeps.MOST_VISITS * sweeps.suits(svm)) * svm.n}
    return {}


def _rank(svm: Instance, *, look: bool) -> int:
    """A kernel's rank is found by factoring it, which a cvxpy solver would need anyway."""
    if look and not svm.space.linear and QUICK_FOR_CVXPY < svm.n**3 <= TOO_SLOW_FOR_CVXPY:
        return int(svm.X.shape[1])
    return min(svm.n, svm.space.width)
