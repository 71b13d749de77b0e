"""Time in comparing, building and parsing strings."""

from hotloop.findings.library import LibraryWork
from hotloop.results.findings import Cause

STRINGS = (
    LibraryWork(
        Cause.STRING,
        r"_*(str(n?(case)?cmp|n?cpy|n?cat|n?len|r?chr|str|tok|n?dup|to[dfl]\w*)|ato[fil]|v?sn?printf)\w*"
        r"|__isoc\d+_sscanf|_*memcmp\w*|bcmp|to(upper|lower)"
        r"|_gfortran_(compare_string|select_string|concat_string|string_\w+|adjust[lr])|_FortranA(Character|Trim)\w*"
        r"|std::(basic_(string|[io]?stringstream|stringbuf)|string|char_traits|basic_regex)::.*"
        r"|std::(to_string|sto[dfil]|regex_\w+|_Hash_bytes)",
        "handling strings",
        "Turn each name into an integer once, before the hot loop, and compare or look up those.",
    ),
)
