"""The problem and its storage. Nothing here imports cvxpy or a solver."""
