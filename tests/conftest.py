from datetime import date

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support", "tests.e2e.lifecycle")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def samples_are_in_support(monkeypatch):
    """Hold AKS's calendar still, or the samples would gain a warning on some future day."""
    monkeypatch.setattr("ranchstack.program.layers.cluster.aks.support.today", lambda: date(2026, 12, 29))
