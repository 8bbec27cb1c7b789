"""The checker for any convex problem in standard form. It works in rationals and never solves."""
