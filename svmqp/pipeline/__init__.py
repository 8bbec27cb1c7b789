"""From a call to its verdict: one loop, and the policy that says what it tries."""
