"""Questions about all the optima of a problem, and about whether it has any."""
