import pytest

from hotloop.errors import MissingToolError
from hotloop.lab.roofline import Roofline, cached_roofline, measure_roofline
from hotloop.lab.system import native


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(native, "cache_folder", lambda: tmp_path)
    native.compiled.cache_clear()
    yield tmp_path
    native.compiled.cache_clear()


def test_the_balance_is_where_bandwidth_meets_the_peak():
    roofline = Roofline(bandwidth=10e9, peak=40e9, processor="any")
    assert roofline.balance == 0.25


def test_a_measurement_is_cached_and_a_damaged_cache_is_none(cache):
    assert cached_roofline() is None
    measured = measure_roofline(array_mib=1)
    # Work that the compiler had dropped would show as a rate that no core has.
    assert 0 < measured.bandwidth < 1e13
    assert 0 < measured.peak < 1e13
    assert cached_roofline() == measured
    next(cache.glob("roofline-*.json")).write_text("[1")
    assert cached_roofline() is None


def test_a_failed_measurement_says_why(cache):
    with pytest.raises(MissingToolError, match="no room for three arrays"):
        measure_roofline(array_mib=2**40)
