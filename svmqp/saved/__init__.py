"""Saved answers: write one, predict with it, and prove it again from the data."""
