"""`SVMClassifier`: certified SVMs behind scikit-learn's interface."""

from svmqp.extras import require_extra

require_extra(__name__)
