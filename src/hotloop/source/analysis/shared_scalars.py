"""Finds the global and saved scalars that routines use only as scratch, as old codes do with loop indices."""

import re

from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.accesses import accesses
from hotloop.source.analysis.effects.libraries import INPUT_OR_OUTPUT
from hotloop.source.analysis.effects.linking import CallGraph
from hotloop.source.ir.expressions import Call, Kind, Storage, Variable
from hotloop.source.ir.loops import Assign, Loop, Node, Routine, SourceFile, children, walk

_NUMBERS = (Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL)


class SharedScalars:
    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._answers: dict[str, bool] = {}

    def scratch(self, source: SourceFile, routine: Routine) -> frozenset[str]:
        """Of those that the routine's loops set."""
        flow = Flow(source, routine)
        found: dict[str, Variable] = {}
        indices = set()
        for loop in (it for it in walk(routine.body) if isinstance(it, Loop) and not it.implicit):
            set_here = [
                it.target.variable for it in loop.body if isinstance(it, Assign) and not it.target.path
            ]
            found |= {it.key: it for it in set_here if _is_shared(it) and flow.set_before_use(it, loop)}
            if loop.bounds and _is_shared(loop.bounds.index):
                found[loop.bounds.index.key] = loop.bounds.index
                indices.add(loop.bounds.index.key)
        in_sight = (it for it in found.values() if self._is_in_sight(it, source, routine, it.key in indices))
        return frozenset(it.key for it in in_sight if self._is_scratch(it, source))

    def _is_in_sight(self, variable: Variable, source: SourceFile, routine: Routine, is_index: bool) -> bool:
        """The files that were read hold every use of it. A library's index is taken to be no part of its interface."""
        if source.language.is_fortran:
            kinds = (it.kind for file in self._graph.fortran_files for it in file.routines)
            return is_index or variable.key.startswith(f"{routine.symbols[0]}::") or "program" in kinds
        texts = (it.text.decode("latin-1") for it in self._graph.naming(variable.name))
        is_defined_here = not any(
            re.search(rf"\bextern\b[^;]*\b{re.escape(variable.name)}\b", it) for it in texts
        )
        routines = (it for file in self._graph.naming("main") for it in file.routines)
        return (
            not variable.escapes
            or (is_index and is_defined_here)
            or any(it.name == "main" for it in routines)
        )

    def _is_scratch(self, variable: Variable, home: SourceFile) -> bool:
        if variable.key not in self._answers:
            if home.language.is_fortran:
                # A module may be used under other names, and a COMMON block may be laid out in other ways.
                files, is_plain = (
                    self._graph.fortran_files,
                    not (variable.target or variable.key.startswith("/")),
                )
            else:
                files, is_plain = self._graph.naming(variable.name), True
            self._answers[variable.key] = is_plain and not any(
                self._may_read(variable, source) for source in files
            )
        return self._answers[variable.key]

    def _may_read(self, variable: Variable, source: SourceFile) -> bool:
        """Some routine of the file may read a value that it has not set itself."""
        name = variable.name.lower()
        if source.diagnostics or any(name in it.names for it in source.configurable):
            return True
        # These uses stand outside statements: an initial value that takes its address, a NAMELIST, a binding.
        word = re.escape(name)
        unseen = (
            rf"(?:namelist|bind\s*\(|equivalence)(?:&\s*\n|.)*\b{word}\b"
            if source.language.is_fortran
            else rf"[=({{,]\s*&\s*{word}\b|&\s*\w+\s*=\s*{word}\b"
        )
        if re.search(unseen, source.text.decode("latin-1").lower()):
            return True
        for routine in source.routines:
            flow = Flow(source, routine)
            read_on_entry = accesses(
                it
                for one in mentions(routine.body)
                for ends in one.reference.variable.shape
                for it in ends
                if it
            )
            if any(it.reference.variable.key == variable.key for it in read_on_entry or ()):
                return True
            is_used = any(it.reference.variable.key == variable.key for it in mentions(routine.body))
            if (is_used or flow.named_in_unread_code(variable)) and self._leaks(
                variable, flow, self._graph.resolved(source, routine).body
            ):
                return True
        return False

    def _leaks(self, variable: Variable, flow: Flow, nodes: tuple[Node, ...]) -> bool:
        for node in nodes:
            if flow.reads_itself(variable, node):
                return True
            is_settled = isinstance(node, Loop) and self._sets(variable, flow, node)
            if is_settled and any(
                it.addressed and it.reference.variable.key == variable.key for it in mentions((node,))
            ):
                return True
            if not is_settled and self._leaks(variable, flow, children(node)):
                return True
        return False

    def _sets(self, variable: Variable, flow: Flow, loop: Loop) -> bool:
        """Each iteration sets it before reading it, and calls nothing that could set it again."""
        counts = loop.bounds is not None and loop.bounds.index.key == variable.key
        if not (counts or flow.set_before_use(variable, loop)):
            return False
        for call in calls(loop.body):
            is_output = (
                isinstance(call, Call)
                and call.doubt is INPUT_OR_OUTPUT
                and not any(self._graph.definitions(call, flow.source))
            )
            if call.effects is None and not is_output:
                return False
            if any(it.writes and it.reference.variable.key == variable.key for it in call.effects or ()):
                return False
        return True


def _is_shared(variable: Variable) -> bool:
    return (
        variable.storage is Storage.STATIC and variable.type.kind in _NUMBERS and not variable.type.volatile
    )
