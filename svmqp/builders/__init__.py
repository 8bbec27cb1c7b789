"""The primal and the dual, each written on its own as a cvxpy problem."""
