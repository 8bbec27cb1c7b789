"""Many solvers on many problems: what each was given, what it spent, and what is proved."""
