import pytest

from hotloop.lab.check import learning


@pytest.fixture
def no_waiting(monkeypatch):
    """A simulated program reads no real clock, so the check need not wait for the next second."""
    monkeypatch.setattr(learning, "sleep", lambda seconds: None)
