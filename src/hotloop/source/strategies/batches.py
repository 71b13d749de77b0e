"""Fewer output statements for the same lines."""

from collections.abc import Iterator

from hotloop.source.ir.expressions import Kind
from hotloop.source.legality.fortran.formats import record_of
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate
from hotloop.source.transforms.output.batch import BatchOutput, own_output


def batch(start: Draft) -> Iterator[Candidate]:
    site = start.root
    write = next(own_output(site.loop.body), None)
    if write and site.view.is_hot(write.span):
        # In gfortran's library, a start costs about what four integers do, or two thirds of a real.
        items = sum(1.5 if it.type.kind is Kind.REAL else 0.25 for it in record_of(site, write).items)
        reason = "the library starts one output statement for many lines"
        yield Candidate("batch", start.then(BatchOutput()), reason, 0.8 / (1 + items), saves=(write.span,))
