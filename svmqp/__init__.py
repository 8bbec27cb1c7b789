"""Solve an SVM's primal and dual with any solver, and prove that they agree."""
