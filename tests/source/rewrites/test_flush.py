"""One flush after a loop, in place of one for each line."""

import pytest

from tests.source.rewrites.programs import is_golden, offered

CXX = """\
#include <fstream>
#include <iomanip>
#include <iostream>
#include <cmath>

static void own_file(int n) {
    std::ofstream out("own.txt");
    for (int i = 0; i < n; ++i)
        out << std::setw(4) << i << ' ' << std::sqrt(i) << std::endl;
}

static void given(std::ostream &out, int n) {
    for (int j = 0; j < n; ++j) {
        for (int i = 0; i < n; ++i) {
            out << i * j << ' ' << std::flush;
            out.flush();
        }
        out << std::endl;
    }
}

int main() {
    own_file(3);
    std::ofstream out("given.txt");
    given(out, 3);
    std::cout << std::ifstream("own.txt").rdbuf() << std::ifstream("given.txt").rdbuf();
}
"""
C = """\
#include <stdio.h>
#include <stdlib.h>

static void closed(int n) {
    FILE *f = fopen("closed.txt", "w");
    for (int i = 0; i < n; i++) {
        fprintf(f, "%d\\n", i);
        fflush(f);
    }
    fclose(f);
}

static void given(FILE *f, int n) {
    for (int i = 0; i < n; i++) {
        fprintf(f, "%d\\n", -i);
        fflush(f);
    }
}

static void record(FILE *to, int i) {
    fprintf(to, "%d\\n", i);
    fflush(to);
}

static void shared(int i) {
    printf("%d\\n", i);
    fflush(stdout);
}

int main(void) {
    FILE *log = fopen("log.txt", "w");
    for (int i = 0; i < 3; i++) record(log, i);
    for (int i = 0; i < 3; i++) shared(i);
    shared(9);
    closed(3);
    given(fopen("given.txt", "w"), 3);
    given((FILE *)8, 0);
    return system("cat closed.txt given.txt log.txt");
}
"""
FORTRAN = """\
subroutine given(u, n)
  integer :: u, n, i
  do i = 1, n
    write (u, *) -i
    call flush(u)
  end do
end subroutine

subroutine record(u, i)
  integer :: u, i
  write (u, *) i
  flush (u)
end subroutine

program frames
  character(8) :: tag
  open (11, file='closed.txt')
  do j = 1, 2
    do i = 1, 2
      write (tag, '(i3)') j
      write (11, '(a, i3)') tag, i
      flush (11)
    end do
  end do
  close (11)
  open (12, file='given.txt')
  call given(12, 3)
  call given(13, 0)
  do i = 1, 3
    call record(12, i)
  end do
  call execute_command_line('cat closed.txt given.txt')
end program
"""


@pytest.mark.parametrize(
    ("name", "text"), [("a.cpp", CXX), ("a.c", C), ("a.f90", FORTRAN)], ids=["cxx", "c", "f"]
)
def test_a_reader_after_the_loop_finds_every_line(tmp_path, monkeypatch, name, text):
    found = offered(tmp_path, monkeypatch, {name: text}, ["flush"])
    assert is_golden(found.diff(*found.mutations), f"flush_{name[2:]}")
    assert found.output(*found.mutations, options=()) == found.output(options=())


@pytest.mark.parametrize(
    "statement",
    [
        'system("cat out.txt");',
        "solve();",
        "if (i == 7) abort();",
        "if (i == 7) return;",
        'fprintf(other, "x");',
        "f = other;",
        "fgetc(other);",
        "#pragma omp barrier",
    ],
)
def test_a_flush_that_something_may_depend_on_stays(tmp_path, monkeypatch, statement):
    text = "#include <stdio.h>\n#include <stdlib.h>\nvoid solve(void);\nvoid lines(FILE *f, FILE *other, int n) {\n"
    text += f'for (int i = 0; i < n; i++) {{\nfputs("x", f);\nfflush(f);\n{statement}\n}}\n}}\n'
    assert offered(tmp_path, monkeypatch, {"a.c": text}, ["flush"]).mutations == []


def test_a_width_that_a_value_has_used_up_pads_no_line_end(tmp_path, monkeypatch):
    items = {"number": "<< i", "text": '<< "x"', "bare": "", "styled": "<< std::showpos"}
    text = "#include <iostream>\n"
    for name, item in items.items():
        text += f"void {name}(std::ostream &out) {{\n"
        text += f"for (int i = 0; i < 2; i++) {{ out.width(5); out {item} << std::endl; }}\n}}\n"
    text += f"int main() {{ {' '.join(f'{it}(std::cout);' for it in items)} }}\n"
    found = offered(tmp_path, monkeypatch, {"a.cpp": text}, ["flush"])
    assert [name for name in items if found.in_routine(name)] == ["number", "text"]
    assert found.output(*found.mutations, options=()) == found.output(options=())


def test_a_check_that_may_fail_keeps_the_lines_before_it(tmp_path, monkeypatch):
    text = "#define NDEBUG\n#include <cassert>\n#include <ostream>\n#include <vector>\n"
    text += "using Row = std::vector<double>;\n"
    text += "static double checked(const Row &x, int i) { assert(i < 9); double s = x[i]; return s * s; }\n"
    values = {
        "plain": "x[i]",
        "bounded": "x.at(i)",
        "asserting": "(assert(i < 9), i)",
        "calling": "checked(x, i)",
    }
    for name, value in values.items():
        text += f"void {name}(std::ostream &out, const Row &x, int n) {{\n"
        text += f"for (int i = 0; i < n; i++) out << {value} << std::endl;\n}}\n"
    found = offered(tmp_path, monkeypatch, {"a.cpp": text}, ["flush"])
    assert [name for name in values if found.in_routine(name)] == ["plain"]


@pytest.mark.parametrize("statement", ["call solve()", "read (12, *) k", "if (i == 7) stop", "u = u + 1"])
def test_so_it_does_in_fortran(tmp_path, monkeypatch, statement):
    text = f"subroutine lines(u, n)\ninteger u\ndo i = 1, n\nwrite (u, *) i\nflush (u)\n{statement}\nend do\nend\n"
    assert offered(tmp_path, monkeypatch, {"a.f90": text}, ["flush"]).mutations == []


RANKS = {
    "a.cpp": {
        "head": "#include <cstdio>\n#include <fstream>\nint MPI_Init(int *, char ***);\n",
        "body": "void {name}(int n, const char *mode) {{\n{open}\nfor (int i = 0; i < n; i++) {{ {write} }}\n}}\n",
        "own_stream": ('std::ofstream f("append.txt");', "f << i << std::endl;"),
        "own_opened": (
            'std::ofstream f; f.open("x", std::ios::out | std::ios::binary);',
            "f << i << std::endl;",
        ),
        "own_tested": ('FILE *f; if (!(f = fopen("x", "w"))) return;', "if (i) { fputc(i, f); fflush(f); }"),
        "stream": ('std::ofstream f("x", std::ios::app);', "f << i << std::endl;"),
        "file": ('FILE *f = fopen("x", "ab+");', "fputc(i, f); fflush(f);"),
        "any_mode": ('FILE *f = fopen("x", mode);', "fputc(i, f); fflush(f);"),
        "renamed": ("FILE *f = stdout;", "fputc(i, f); fflush(f);"),
    },
    "a.f90": {
        "head": "subroutine start\ncall mpi_init(i)\nend\n",
        "body": "subroutine {name}(n)\n{open}\ndo i = 1, n\n{write}\nflush (k)\nend do\nend\n",
        "own_unit": ("open (file='append.txt', newunit=k)", "write (fmt='(i3)', unit=k) i"),
        "appended": ("open (newunit=k, file='x', position='APPEND')", "write (k, *) i"),
    },
}


@pytest.mark.parametrize("file", RANKS)
def test_ranks_may_share_any_file_but_one_that_the_routine_starts_anew(tmp_path, monkeypatch, file):
    head, body, *routines = RANKS[file].items()
    text = head[1] + "".join(body[1].format(name=name, open=a, write=b) for name, (a, b) in routines)
    found = offered(tmp_path, monkeypatch, {file: text}, ["flush"])
    names = [name for name, _ in routines]
    assert [it for it in names if found.in_routine(it)] == [it for it in names if it.startswith("own_")]


def test_a_width_that_another_file_leaves_may_pad_a_line_end(tmp_path, monkeypatch):
    files = {
        "b.cpp": "#include <iomanip>\n#include <ostream>\n"
        "void set(std::ostream &out) { out << std::setw(4) << std::left; }\n",
        "a.cpp": "#include <ostream>\n"
        "void blank(std::ostream &out) { for (int i = 0; i < 9; i++) out << std::endl; }\n",
    }
    assert "a width may be set" in offered(tmp_path, monkeypatch, files, ["flush"]).reasons()
