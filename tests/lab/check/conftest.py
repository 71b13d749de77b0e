import pytest

from hotloop.lab.check import output_check


@pytest.fixture
def no_waiting(monkeypatch):
    """A simulated program reads no real clock, so the check need not wait for the next second."""
    monkeypatch.setattr(output_check, "sleep", lambda seconds: None)
