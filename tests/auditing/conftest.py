import numpy as np
import pytest
from sklearn.svm import SVC


@pytest.fixture
def data():
    rng = np.random.default_rng(5)
    y = rng.permutation(np.repeat([-1, 1], [35, 25]))
    return rng.normal(size=(60, 3)) + 0.7 * y[:, None], y


@pytest.fixture
def libsvm_text():
    def text(X, y, *, first=1, weights=None, **settings):
        """Fit SVC and write it as LIBSVM would, with class number `first` listed first."""
        model = SVC(tol=1e-6, **settings).fit(X, y, weights)
        sign, labels = (1, model.classes_[::-1]) if first else (-1, model.classes_)
        kernel = "polynomial" if model.kernel == "poly" else model.kernel
        lines = [
            f"svm_type c_svc\nkernel_type {kernel}\ndegree {model.degree}\ngamma {model._gamma}",
            f"coef0 {model.coef0}\nnr_class 2\ntotal_sv {len(model.support_)}",
            f"rho {-sign * model.intercept_[0]}\nlabel {labels[0]} {labels[1]}\nSV",
        ]
        for coefficient, row in zip(sign * model.dual_coef_[0], model.support_, strict=True):
            pairs = [f"{j + 1}:{value:.8g}" for j, value in enumerate(X[row]) if value]
            pairs = [f"0:{row + 1}"] if kernel == "precomputed" else pairs
            lines.append(" ".join([str(coefficient), *pairs]))
        return "\n".join(lines) + "\n"

    return text
