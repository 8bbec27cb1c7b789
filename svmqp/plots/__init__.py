"""Pictures of an SVM and of its dual. They need the extra `plot`.

Every function takes an optional `ax`, returns the axes that it drew on, and never calls `show`.
"""

from svmqp.extras import require_extra

require_extra(__name__)

from svmqp.plots.boundary import plot_boundary, plot_data  # noqa: E402
from svmqp.plots.choice import plot  # noqa: E402
from svmqp.plots.convergence import plot_convergence, plot_gap  # noqa: E402
from svmqp.plots.hulls import plot_hulls  # noqa: E402
from svmqp.plots.path import plot_path  # noqa: E402
from svmqp.plots.profile import plot_profile  # noqa: E402
from svmqp.plots.residuals import plot_comparison, plot_conditions  # noqa: E402
from svmqp.plots.slackness import plot_slackness  # noqa: E402

__all__ = [
    "plot",
    "plot_boundary",
    "plot_comparison",
    "plot_conditions",
    "plot_convergence",
    "plot_data",
    "plot_gap",
    "plot_hulls",
    "plot_path",
    "plot_profile",
    "plot_slackness",
]
