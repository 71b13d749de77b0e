"""Small kernels for tests: what they are offered, and whether each change keeps their results."""

import difflib
import os
import subprocess
from dataclasses import dataclass

from hotloop.source.emit.files import rewritten
from hotloop.source.enumeration import FoundMutations, find_mutations
from hotloop.source.ir.loops import SourceFile
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.sites import Allowances
from hotloop.source.legality.verdicts import Legality
from hotloop.source.refusal import FAULT
from hotloop.source.unbuilt import read_unbuilt
from hotloop.source.verification import faults_of

PRELUDE = """\
#define N 71
extern double A[N][N], B[N][N], C[N][N], a[3 * N], b[3 * N], s;
extern int idx[N], count;
int unknown(int);
"""
FIRST_LINE = PRELUDE.count("\n") + 2
"""Of the body that `c_kernel` is given."""

_C_DRIVER = """
#include <stdio.h>
double A[N][N], B[N][N], C[N][N], a[3 * N], b[3 * N], s;
int idx[N], count;
static double P[N * N], Q[N * N], *rows[N];
static unsigned long digest(const void *memory, unsigned long size, unsigned long sum) {
    for (unsigned long at = 0; at < size; at++) sum = sum * 1000003 + ((const unsigned char *)memory)[at];
    return sum;
}
#define WITH(x) sum = digest(&x, sizeof x, sum)
static void trial(void (*kernel)(int, double *, double *, double **)) {
    static const int sizes[] = {0, 1, 2, 17, 32, 67};
    unsigned long sum = 0;
    for (int round = 0; round < 6; round++) {
        for (int i = 0; i < N * N; i++) {
            A[i / N][i % N] = 1.0 / (i + 3), B[i / N][i % N] = 0.1 * (i % 13), C[i / N][i % N] = 0.3 + i % 7;
            P[i] = 1.0 / (i + 7), Q[i] = 0.7 * (i % 5), a[i % (3 * N)] = 0.1 * i, b[i % (3 * N)] = 1.0 / (i + 1);
            idx[i % N] = i * 7 % N, rows[i % N] = P + (N - 1 - i % N) * N;
        }
        s = 0.1, count = 1;
        kernel(sizes[round], P, Q, rows);
        WITH(A), WITH(B), WITH(C), WITH(a), WITH(b), WITH(s), WITH(idx), WITH(count), WITH(P), WITH(Q);
    }
    printf("%lx\\n", sum);
}
"""


@dataclass(frozen=True)
class Kernel:
    source: SourceFile
    findings: FoundMutations
    first_line: int = 1

    def offers(self, kind, line=0):
        """`line` counts from the kernel's first."""
        return [it for it in self.findings.mutations if (it.kind, it.line) == (kind, self.first_line + line)]

    def legality(self, kind, line=0):
        """The surest class in which the kind is offered there, or `refused`, or None if it does not apply."""
        found = {it.legality for it in self.offers(kind, line)}
        if found:
            return next(it.value for it in Legality if it in found)
        return "refused" if self.reasons(kind, line) else None

    def reasons(self, kind, line=0):
        refused = (it for it in self.findings.refused if (it.kind, it.line) == (kind, self.first_line + line))
        return " ".join(it.reason for it in refused)

    def titled(self, title):
        titles = [it.title for it in self.findings.mutations]
        assert title in titles, titles
        return self.findings.mutations[titles.index(title)]

    def after(self, *mutations):
        return rewritten(self.source, [edit for it in mutations for edit in it.edits]).decode()

    def diff(self, *mutations, context=99):
        lines = self.source.text.decode().splitlines(True), self.after(*mutations).splitlines(True)
        return "".join(list(difflib.unified_diff(*lines, n=context))[3:])


def findings_in(source, compilation=None, wanted=lambda _: True, **allowances):
    """One change of each combination of steps is read back."""
    findings = find_mutations(
        Program((Reading(source, compilation),)), source.file, Allowances(**allowances), wanted
    )
    faults = [f"line {it.line}: {it.reason}" for it in findings.refused if FAULT in it.reason]
    for change, why in faults_of({(it.line, it.verbs): it for it in findings.mutations}.values()).items():
        faults.append(why + "".join("\n" + it.text.decode() for it in change.edits))
    assert not faults, "\n".join(faults)
    return findings


def kernel_in(path, text, first_line=1, **allowances):
    path.write_bytes(text.encode())
    (source,) = read_unbuilt([path], path.parent)
    findings = findings_in(source, **allowances)
    return Kernel(source, findings, first_line)


def c_kernel(folder, body, **allowances):
    """A function of `n`, two pointers `p` and `q` and row pointers `r`, beside the arrays of PRELUDE."""
    text = f"{PRELUDE}void kernel(int n, double *p, double *q, double **r) {{\n{body.strip(chr(10))}\n}}\n"
    return kernel_in(folder / "kernel.c", text, FIRST_LINE, **allowances)


def run(folder, *command):
    env = {**os.environ, "OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def differing(folder, kernel, mutations):
    """The titles of the changes after which a C kernel leaves other bits, for trip counts from 0 up."""
    versions = [kernel.after(), *map(kernel.after, mutations)]
    functions = [
        text.removeprefix(PRELUDE).replace("void kernel(", f"void kernel{n}(")
        for n, text in enumerate(versions)
    ]
    main = "int main(void) {" + "".join(f"trial(kernel{n});" for n in range(len(versions))) + "}"
    (folder / "all.c").write_text("\n".join([PRELUDE, *functions, _C_DRIVER, main]))
    run(folder, "gcc", "-O1", "-ftree-vectorize", "-fopenmp", "-Werror=unknown-pragmas", "all.c", "-o", "all")
    original, *digests = run(folder, "./all").split()
    return [it.title for it, digest in zip(mutations, digests, strict=True) if digest != original]


def sound(kernel):
    return [it for it in kernel.findings.mutations if it.legality is not Legality.UNPROVEN]
