from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

import probe_steps
from peakbound_workers.local_ray import local_ray
from peakbound_workers.pool import Pool


@pytest.fixture(scope="session")
def ray_pool() -> Iterator[Pool]:
    with local_ray(2, {"PYTHONPATH": str(Path(probe_steps.__file__).parent)}):
        from peakbound_workers.ray_pool import RayPool  # Ray is imported after its settings.

        with closing(RayPool(2, probe_steps.skip_warm_up)) as pool:
            yield pool
