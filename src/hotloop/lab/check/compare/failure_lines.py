"""Tells a line that may report a failure. Its words only ever keep it compared."""

import re

from hotloop.lab.check.capture.tokens import spoken

_FAILURE = re.compile(
    r"(?<![a-z])(?:fail\w*|errors?(?! *[=:] *[-+.\d]| 0\b)|fatal|abort\w*|unsuccessful|wrong|invalid|nan|diverg\w*"
    r"|mismatch\w*|incorrect|corrupt\w*|unstable|exception|warning|cannot|unable|not|no|bad|fault|singular|killed"
    r"|(?:over|under)flow|violat\w*|illegal|exceed\w*|missing|denied|out of)(?![a-z])"
)


def reports_failure(line: bytes) -> bool:
    return _FAILURE.search(spoken(line)) is not None
