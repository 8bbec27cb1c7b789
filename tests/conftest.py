import os

from hypothesis import HealthCheck, settings

# EXAMPLES=20000 gives the long run.
settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("EXAMPLES", "60")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
