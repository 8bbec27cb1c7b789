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


@pytest.fixture
def as_file(tmp_path):
    def written(model):
        """Write any of scikit-learn's seven estimators as LIBSVM or LIBLINEAR would."""
        labels = list(getattr(model, "classes_", []))
        # Of two classes, scikit-learn's positive one is the later, and a file's is the first.
        named = "label " + " ".join(map(str, labels[::-1] if len(labels) == 2 else labels))
        lines = _libsvm(model) if hasattr(model, "kernel") else _liblinear(model)
        lines[1:1] = [f"nr_class {len(labels) or 2}", *[named] * bool(labels)]
        (tmp_path / "written").write_text("\n".join(lines) + "\n")
        return tmp_path / "written"

    return written


def _libsvm(model):
    lines = [
        f"svm_type {model._impl}",
        f"kernel_type {model.kernel}\ngamma {model._gamma}\ntotal_sv {len(model.support_)}",
        f"rho {' '.join(map(str, -model.intercept_))}",
        f"nr_sv {' '.join(map(str, model.n_support_))}\nSV",
    ]
    for coefficients, vector in zip(model.dual_coef_.T, model.support_vectors_, strict=True):
        pairs = [f"{j + 1}:{value:.8g}" for j, value in enumerate(vector) if value]
        lines.append(" ".join([*map(str, coefficients), *pairs]))
    return lines


def _liblinear(model):
    power, kind = 1 + ("squared" in model.loss), "SVC" if "hinge" in model.loss else "SVR"
    W = np.column_stack([np.atleast_2d(model.coef_), model.intercept_])
    header = [
        f"solver_type L2R_L{power}LOSS_{kind}_DUAL",
        f"nr_feature {W.shape[1] - 1}\nbias 1\nw",
    ]
    return header + [" ".join(map(str, row)) for row in W.T]
