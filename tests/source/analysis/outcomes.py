"""What `hotloop mutations` says of the loop on the line that holds the word `here`."""

from dataclasses import dataclass

import hotloop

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
    found = hotloop.mutations(*(it for it in paths if it.suffix not in (".h", ".inc")))
    assert not found.diagnostics
    offered, reasons = {}, {}
    for legality in reversed(_SUREST_FIRST):
        at_the_mark = (it for it in found.mutations if (it.file, it.line) == (str(paths[0]), line))
        offered |= {it.kind: legality for it in at_the_mark if it.legality == legality}
    for refusal in found.refused:
        if (refusal.file, refusal.line) == (str(paths[0]), line):
            reasons[refusal.kind] = f"{reasons.get(refusal.kind, '')} {refusal.reason}"
    return Outcome(offered, reasons)
