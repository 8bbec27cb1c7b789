"""Solve, verify and compare: conditioning, screening, polish and the precise finish."""
