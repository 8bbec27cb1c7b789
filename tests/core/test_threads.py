import numpy as np

from svmqp.core.threads import PARALLEL_VALUES, in_parallel


def test_threads_cover_every_row_and_keep_the_callers_warning_settings():
    values = np.ones(100)

    def fill(part):
        values[part] /= 0

    with np.errstate(divide="ignore"):
        in_parallel(fill, len(values), PARALLEL_VALUES)
    assert np.isinf(values).all()
