"""Time in reading, writing and flushing."""

from hotloop.findings.library import LibraryWork
from hotloop.results.profiling.findings import Cause

OUTPUT = (
    LibraryWork(
        Cause.OUTPUT,
        r"std::(endl|flush)|std::(basic_)?ostream::flush|(_IO_)?fflush|f(data)?sync|_gfortran_(st_flush|flush_i\d)"
        r"|_FortranAioBeginFlush",
        "flushing its output",
        "Flush once, at the end: write '\\n' in place of `std::endl`, and move `fflush` or FLUSH out of the loop.",
        frozenset({"flush"}),
        at_any_depth=True,
    ),
    LibraryWork(
        Cause.OUTPUT,
        r"(_IO_)?f?(open|close)(64)?|_gfortran_st_(open|close|inquire|rewind|backspace)"
        r"|std::basic_([io]?fstream|filebuf)::(open|close|~?basic_\w+)",
        "opening and closing files",
        "Open the file once, outside the loop.",
    ),
    LibraryWork(
        Cause.OUTPUT,
        r"_*(IO_)?(v?f?printf(_chk)?|f?puts|f?putc|putchar|f?getc|fgets|getline|(isoc\d+_)?f?scanf)"
        r"|_gfortran_(st_(read|write)|transfer_)\w*|_FortranAio\w+"
        r"|std::(basic_)?[io]stream::.*|std::(__ostream_insert|getline|operator<<|operator>>)",
        "in formatted or item-by-item input and output",
        "Write less often, and whole arrays in binary. If it must be text, format many numbers in one statement. "
        "Standard error is not buffered, so send bulk output elsewhere.",
        frozenset({"batch"}),
    ),
    LibraryWork(
        Cause.OUTPUT,
        r"(_IO_)?(f|p)?(read|write)v?(64)?|(nc|nf|nf90|ncmpi|nfmpi)_\w+|H5[A-Z]\w+|P?MPI_File_\w+",
        "reading or writing files",
        "Write less often or fewer fields, in large blocks, to a file that stays open and is buffered.",
    ),
)
