import pytest

from hotloop.errors import InputError
from hotloop.project.durations import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(90, 90), ("5M", 300), ("1h 30min", 5400), ("01:30:00", 5400), ("1-00:00:00", 86400)],
)
def test_parses_and_formats(text, seconds):
    assert parse_duration(text) == parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize("text", ["", "0", "-5m", "nan", "inf", "5 parsecs", "1h30"])
def test_refuses(text):
    with pytest.raises(InputError):
        parse_duration(text)
