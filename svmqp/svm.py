"""The seven estimators of `sklearn.svm`, each fit proved optimal.

>>> from svmqp import svm
>>> model = svm.SVR(kernel="linear", C=100, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
>>> model.coef_.round(9), model.certificate_.ok
(array([[1.5]]), True)
"""

from svmqp.estimator.classifier import SVC, NuSVC
from svmqp.estimator.linear import LinearSVC, LinearSVR
from svmqp.estimator.single import SVR, NuSVR, OneClassSVM

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM"]
