"""How any part of the rewrite core says that a change cannot be made."""


class RefusalError(Exception):
    """The message says why, as a clause."""


FAULT = "hotloop failed on this loop, which is a fault to report"
