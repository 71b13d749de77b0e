"""What is offered and refused for the loop on the line that holds the word `here`."""

from dataclasses import dataclass

from hotloop.source.refusal import FAULT
from hotloop.source.unbuilt import read_unbuilt
from hotloop.tuning.options import SOURCE_SPACES
from hotloop.tuning.spaces.source_candidates import SourcePolicy, source_candidates_of

_SUREST_FIRST = "proven", "assumed"


@dataclass(frozen=True)
class Outcome:
    offered: dict[str, str]
    """The surest legality of each kind."""
    reasons: dict[str, str]

    def proves(self, *kinds):
        return all(self.offered.get(kind) == "proven" for kind in kinds)

    def refuses(self, kind, because=""):
        return kind not in self.offered and because in self.reasons[kind]


def outcome(folder, **files):
    """A file's name has `_` for its dot. The marked loop is in the first file."""
    paths = [folder / name.replace("_", ".") for name in files]
    for path, text in zip(paths, files.values(), strict=True):
        path.write_text(text)
    (line,) = (n for n, text in enumerate(paths[0].read_text().splitlines(), 1) if "here" in text.split())
    sources = read_unbuilt([it for it in paths if it.suffix not in (".h", ".inc")], folder)
    assert not any(it.diagnostics for it in sources)
    mark = paths[0].name, line
    found = source_candidates_of(
        sources, {}, SourcePolicy(frozenset(SOURCE_SPACES)), lambda file, span: (file, span.line) == mark
    )
    offered, reasons = {}, {}
    for legality in reversed(_SUREST_FIRST):
        offered |= {it.kind: legality for it in found.mutations if it.legality.value == legality}
    for refusal in found.refusals:
        assert FAULT not in refusal.reason
        reasons[refusal.kind] = f"{reasons.get(refusal.kind, '')} {refusal.reason}"
    return Outcome(offered, reasons)
