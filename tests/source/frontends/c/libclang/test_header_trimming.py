"""A survey gives the same answers with a big header cut down as with all of it."""

import pytest

from hotloop.source.frontends.c.libclang.header_trimming import Abridgement, Header
from hotloop.source.frontends.c.reader import read_without_build
from tests.surveying.projects import surveyed

UNUSED = "".join(
    f"double unused_{n}(int n,\n#ifdef LONG\n long m,\n#endif\n float *x);\n" for n in range(400)
)
HEADER = f"""
#define SUFFIX(name) name##_64
#define PREFIX(name) lib_##name
#define ALIGNED(n) __attribute__((aligned(n)))
#define mangled SUFFIX(inner)
#define SHORT(x) long_name(x, 1)
#ifdef __cplusplus
#define BEGIN extern "C" {{
#define END }}
#else
#define BEGIN
#define END
#endif
BEGIN
void first(void);
{UNUSED}
/* double hidden(void); */
double
plain(int);
double SUFFIX(wrapped)(int);
double lib_pasted(int);
double mangled(int);
double long_name(int, int);
double helper(int);
static inline double inlined(int n) {{ if (n) return helper(n); else helper(0); return 0; }}
typedef double maker(int);
extern maker made;
extern unsigned int (*pointer)(int);
extern double table[9] ALIGNED(8);
extern double scale ALIGNED(8);
END
void last(void);
"""


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_what_a_file_uses_keeps_its_type_and_its_line(tmp_path, suffix):
    values = "plain(i) wrapped_64(i) PREFIX(pasted)(i) inner_64(i) SHORT(i) inlined(i) made(i) table[i] scale"
    loops = "".join(f"for (int i = 0; i < 9; i++) x[pointer(i)] = {value} * 2;\n" for value in values.split())
    path, header = tmp_path / f"a{suffix}", tmp_path / "big.h"
    path.write_text(f'#include "big.h"\nvoid f(int *x) {{\n{loops}}}\n')
    header.write_text(HEADER)
    abridgement = Abridgement(path.read_bytes(), [Header(header, header.read_bytes())])
    file = surveyed(read_without_build(path, tmp_path, abridgement=abridgement))
    assert [loop.metrics.FOP for loop in file.loops] == [1] * 9
    assert file.diagnostics == ()
    assert file == surveyed(read_without_build(path, tmp_path))
    text = abridgement.texts()[header]
    assert b"unused" not in text
    assert text.count(b"\n") == HEADER.count("\n")
