"""Time in comparing, building and parsing strings."""

from hotloop.findings.library import LibraryWork
from hotloop.results.profiling.findings import Cause

STRINGS = (
    LibraryWork(
        Cause.STRING,
        r"_*(strn?len|strn?cat|wcslen)\w*|_gfortran_string_len_trim",
        "scanning strings for their end",
        "Each call reads the whole string, also in a loop's condition. Take the length once, before the loop, "
        "and keep it up to date when appending.",
    ),
    LibraryWork(
        Cause.STRING,
        r"_*(strto[dflu]\w*|ato[fil]|v?sn?printf)\w*|__isoc\d+_sscanf"
        r"|std::basic_([io]?stringstream|stringbuf)::.*|std::(to_string|sto[dfil])",
        "converting between numbers and strings",
        "Convert once, outside the hot loop, and pass the numbers themselves. Where text is needed, "
        "`std::to_chars` and `std::from_chars` are faster.",
    ),
    LibraryWork(
        Cause.STRING,
        r"_*str(n?(case)?cmp|n?cpy|r?chr|str|tok|n?dup)\w*|_*memcmp\w*|bcmp|to(upper|lower)"
        r"|_gfortran_(compare_string|select_string|concat_string|string_\w+|adjust[lr])|_FortranA(Character|Trim)\w*"
        r"|std::(basic_string|string|char_traits|basic_regex)::.*|std::(regex_\w+|_Hash_bytes)",
        "handling strings",
        "Turn each name into an integer once, before the hot loop, and compare or look up those.",
    ),
)
