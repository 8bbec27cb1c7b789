"""Solve an SVM's primal and dual with any solver, and prove that they agree.

Each name is imported on first use, so that `import svmqp` loads no heavy library. A name whose
extra is not installed is left out of `__all__` and `dir`, and using it says what to install.
"""

from typing import TYPE_CHECKING, Any

from svmqp import errors as errors
from svmqp.errors import SVMQPError as SVMQPError
from svmqp.extras import lazily

if TYPE_CHECKING:
    from svmqp import lagrange as lagrange
    from svmqp import svm as svm
    from svmqp.auditing.diagnosis import diagnose as diagnose
    from svmqp.auditing.inspection import audit as audit
    from svmqp.builders.dual import build_dual as build_dual
    from svmqp.builders.primal import build_primal as build_primal
    from svmqp.comparing.running import compare_solvers as compare_solvers
    from svmqp.comparing.suite import solver_suite as solver_suite
    from svmqp.core.machines import NuSVMProblem as NuSVMProblem
    from svmqp.core.machines import NuSVRProblem as NuSVRProblem
    from svmqp.core.machines import OneClassProblem as OneClassProblem
    from svmqp.core.machines import SVMProblem as SVMProblem
    from svmqp.core.machines import SVRProblem as SVRProblem
    from svmqp.estimator.classifier import SVMClassifier as SVMClassifier
    from svmqp.io.reading import load as load
    from svmqp.lagrange import check_dual as check_dual
    from svmqp.lagrange import dualize as dualize
    from svmqp.optima.separation import separability as separability
    from svmqp.pipeline.checking import check_kkt as check_kkt
    from svmqp.pipeline.solving import solve as solve
    from svmqp.plots import plot as plot
    from svmqp.saved.answer import load_answer as load_answer
    from svmqp.saved.saving import save_answer as save_answer
    from svmqp.solvers.protocol import Claim as Claim
    from svmqp.solvers.protocol import Traits as Traits
    from svmqp.solvers.registry import available_solvers as available_solvers
    from svmqp.solvers.registry import register_solver as register_solver
    from svmqp.symbolic.derivation import derive as derive
    from svmqp.teach.exercises import exercise as exercise
    from svmqp.teach.explorer import explore as explore
    from svmqp.teach.solver_grading import grade_solver as grade_solver
    from svmqp.verifying import verify as verify

_HOMES = {
    "Claim": "solvers.protocol",
    "SVMClassifier": "estimator.classifier",
    "NuSVMProblem": "core.machines",
    "NuSVRProblem": "core.machines",
    "OneClassProblem": "core.machines",
    "SVMProblem": "core.machines",
    "SVRProblem": "core.machines",
    "SVMQPError": "errors",
    "Traits": "solvers.protocol",
    "audit": "auditing.inspection",
    "available_solvers": "solvers.registry",
    "build_dual": "builders.dual",
    "build_primal": "builders.primal",
    "check_dual": "lagrange",
    "check_kkt": "pipeline.checking",
    "compare_solvers": "comparing.running",
    "derive": "symbolic.derivation",
    "diagnose": "auditing.diagnosis",
    "dualize": "lagrange",
    "errors": "errors",
    "exercise": "teach.exercises",
    "explore": "teach.explorer",
    "grade_solver": "teach.solver_grading",
    "lagrange": "lagrange",
    "load": "io.reading",
    "load_answer": "saved.answer",
    "plot": "plots",
    "register_solver": "solvers.registry",
    "save_answer": "saved.saving",
    "separability": "optima.separation",
    "solve": "pipeline.solving",
    "svm": "svm",
    "solver_suite": "comparing.suite",
    "verify": "verifying",
}

_load, __dir__, __all__ = lazily(__name__, _HOMES)


def _version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("svmqp")
    except PackageNotFoundError:  # It is run from a checkout, without being installed.
        return "unknown"


def __getattr__(name: str) -> Any:
    return _version() if name == "__version__" else _load(name)
