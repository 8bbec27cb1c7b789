"""Lagrangian duality worked by SymPy: `program.Program` and `derivation.derive`."""

from svmqp.extras import require_extra

require_extra(__name__)
