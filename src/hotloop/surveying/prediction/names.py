"""What the name of a routine or file says about the work in it."""

import re
from functools import lru_cache

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_BOOKKEEPING = re.compile(
    r"init|setup|start|creat|generat|make|build|alloc|dealloc|destroy|delete|free|final|clean|read|pars|input"
    r"|write|print|output|dump|report|plot|vis(it|ual)|restart|check|verif|valid|test|debug|err|timer|profil"
)
_SURFACE = re.compile(r"comm|halo|pack|unpack|exchang|bound|border|bc|mpi|send|recv|ghost|buf|sync")


def _has_word(beginnings: re.Pattern[str], name: str) -> bool:
    return any(beginnings.match(word.lower()) for word in _WORDS.findall(name))


@lru_cache(maxsize=1024)
def is_bookkeeping(name: str) -> bool:
    """Set-up, checks and output, which seldom run in every step."""
    return _has_word(_BOOKKEEPING, name.rpartition("::")[2])


@lru_cache(maxsize=1024)
def is_surface(name: str) -> bool:
    """Boundaries and messages, which cover only the faces of a domain."""
    return _has_word(_SURFACE, name)
