"""Removes the Fortran arrays that fusion has left without a use."""

from dataclasses import dataclass

from hotloop.source.emit.fortran_declarations import by_declaration, occurrences
from hotloop.source.ir.expressions import Variable
from hotloop.source.ir.loops import walk
from hotloop.source.legality.fortran.local_arrays import handles, status_of, uses_of, without_arrays
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, listed
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform


@dataclass(frozen=True)
class DropArrays(Transform):
    """Their declarations, and their parts of ALLOCATE and DEALLOCATE."""

    verb = "drop"
    stored_as = "drop arrays"
    arrays: tuple[Variable, ...]

    def apply(self, site: Site) -> Rewritten:
        view, names = site.view, [it.name for it in self.arrays]
        for array in self.arrays:
            read = view.origins.routine
            spans = [it.span for it, _ in uses_of(read.body, array)]
            spans += (it.span for it in walk(read.body) if handles(it, array, "allocate", "deallocate"))
            places = occurrences(site.style, read.span, array.name)
            unseen = [at for at in places if not any(it.start <= at < it.end for it in spans)]
            is_checked = any(status_of(it) for it in walk(read.body) if it.span in spans)
            if len(unseen) > 1 or is_checked or any(uses_of(view.routine.body, array)):
                raise RefusalError(f"{array.name} is still in use")
        for declaration, _ in by_declaration(view.origins, self.arrays):
            for edit in declaration.without(names):
                view = view.with_edit(edit)
        for node in walk(site.view.routine.body):
            if any(handles(node, it, "allocate", "deallocate") for it in self.arrays):
                view = view.spliced((node,), without_arrays(node, self.arrays))
        return Rewritten(view, PROVEN, f" {listed(names)}", ())
