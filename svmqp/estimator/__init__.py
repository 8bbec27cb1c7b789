"""Certified SVMs behind scikit-learn's interface. `svmqp.svm` gives their names."""

from svmqp.extras import require_extra

require_extra(__name__)
