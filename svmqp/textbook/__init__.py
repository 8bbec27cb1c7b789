"""Lagrange duals as a textbook derives them, worked on cvxpy's expression tree.

`primal` reads a problem into the matrix algebra of `algebra` and `linear`. `restating` gives each
nonlinear term a variable of its own, `minimising` removes the variables by the conjugates in
`table`, and `simplifying` removes the multipliers that need not stay. `working.work` runs them all.
`lowering` turns the result back into cvxpy, and `steps` into pages.
"""
