"""Lagrangian duality worked by SymPy: `program.Program` and `derivation.derive`."""

from svmqp.errors import require

require("sympy", extra="symbolic", purpose="A symbolic derivation")
