"""`SVMClassifier`: certified SVMs behind scikit-learn's interface."""

from svmqp.errors import require

require("sklearn", extra="sklearn", purpose="SVMClassifier")
