"""LLVM's nested pass pipeline as a tree, and patches that insert, delete or replace one pass in it."""

import random
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

# Passes that keep a program's meaning, by the unit that they act on. Left out are those that lower or
# strip what a program needs (lower-atomic, internalize), and experimental ones (newgvn, loop-interchange).
SAFE = {
    "module": """
        called-value-propagation constmerge deadargelim globaldce globalopt ipsccp openmp-opt
        partial-inliner rpo-function-attrs
    """,
    "cgscc": """
        argpromotion function-attrs inline openmp-opt-cgscc
    """,
    "function": """
        adce aggressive-instcombine alignment-from-assumptions bdce break-crit-edges callsite-splitting
        chr consthoist constraint-elimination correlated-propagation dce dfa-jump-threading div-rem-pairs
        dse early-cse flatten-cfg float2int gvn gvn-hoist instcombine instsimplify irce jump-threading
        libcalls-shrinkwrap loop-distribute loop-load-elim loop-simplify loop-sink loop-unroll
        loop-vectorize loop-versioning lower-switch mem2reg memcpyopt mergereturn mldst-motion
        nary-reassociate partially-inline-libcalls reassociate sccp separate-const-offset-from-gep
        simplifycfg sink slp-vectorizer slsr speculative-execution sroa tailcallelim vector-combine
    """,
    "loop": """
        indvars licm loop-deletion loop-idiom loop-instsimplify loop-reduce loop-rotate loop-simplifycfg
        loop-unroll-full loop-versioning-licm simple-loop-unswitch
    """,
}
_UNIT = {name: unit for unit, names in SAFE.items() for name in names.split()}
_NESTS = {"cgscc": "cgscc", "devirt": "cgscc", "function": "function", "loop": "loop", "loop-mssa": "loop"}
_ADAPTORS = {
    ("module", "cgscc"): "cgscc({})",
    ("module", "function"): "function({})",
    ("cgscc", "function"): "function({})",
    ("function", "loop"): "loop-mssa({})",
}
# Those that most often change the code that -O3 makes, since no later pass undoes or redoes their work.
_DECISIVE = frozenset(
    "inline loop-unroll loop-vectorize slp-vectorizer loop-unroll-full loop-rotate licm gvn gvn-hoist sink "  # noqa: SIM905
    "reassociate tailcallelim simple-loop-unswitch indvars loop-reduce loop-versioning-licm slsr "
    "nary-reassociate jump-threading separate-const-offset-from-gep".split()
)
# Without these, recursion that ran as a loop, or in small frames, can overflow the stack on a larger input.
_KEPT = frozenset({"tailcallelim", "sroa", "mem2reg"})
_DRAWN = 240


@dataclass(frozen=True)
class Slot:
    """One pass of a pipeline."""

    text: str
    nest: str
    """The adaptor that holds it: `module`, `cgscc`, `function`, `loop` or `loop-mssa`."""

    @property
    def name(self) -> str:
        return _name(self.text)

    @property
    def unit(self) -> str:
        return _NESTS.get(self.nest, "module")


@dataclass(frozen=True)
class Patch:
    action: str
    """insert (after the slot), delete or replace."""
    slot: int
    text: str
    title: str
    decisive: bool


def _name(text: str) -> str:
    return text.partition("<")[0]


def _tokens(pipeline: str) -> list[str]:
    """`name(`, `)` and passes. Parameters are separated by semicolons, so commas always separate passes."""
    return re.findall(r"[^,()]+\(?|\)", pipeline.strip())


def slots(pipeline: str) -> list[Slot]:
    nests, found = ["module"], []
    for token in _tokens(pipeline):
        if token.endswith("("):
            nests.append(_name(token[:-1]))
        elif token == ")":
            nests.pop()
        else:
            found.append(Slot(token, nests[-1]))
    return found


def patched(pipeline: str, patches: Sequence[Patch]) -> str:
    """Positions are those of the unpatched pipeline, so a patch means the same beside any other."""
    contents = [[slot.text] for slot in slots(pipeline)]
    for patch in patches:
        if patch.action == "insert":
            contents[patch.slot].append(patch.text)
        else:
            contents[patch.slot][0] = patch.text
    rest = iter(contents)
    open_nests: list[tuple[str, list[str]]] = [("", [])]
    for token in _tokens(pipeline):
        if token.endswith("("):
            open_nests.append((token, []))
        elif token == ")":
            opening, inside = open_nests.pop()
            if inside:  # opt rejects an empty nest
                open_nests[-1][1].append(f"{opening}{','.join(inside)})")
        else:
            open_nests[-1][1].extend(filter(None, next(rest)))
    return ",".join(open_nests[0][1])


def patches_for(pipeline: str, installed: Collection[str]) -> list[Patch]:
    """Every deletion, and a fixed sample of the thousands of insertions and replacements."""
    found = slots(pipeline)
    # A pass keeps the parameters that the pipeline prints for it: a bare instcombine aborts.
    spelling = {name: name for name in _UNIT if name in installed} | {
        slot.name: slot.text for slot in found if slot.name in _UNIT
    }
    movable = [(index, slot) for index, slot in enumerate(found) if slot.name in _UNIT.keys() - _KEPT]
    last = {slot.name: index for index, slot in movable}
    patches = [
        Patch(
            "delete",
            index,
            "",
            f"delete {slot.name} at {index / len(found):.3f}",
            slot.name in _DECISIVE and last[slot.name] == index,
        )
        for index, slot in movable
    ]
    possible = [patch for index, slot in movable for patch in _additions(index, slot, len(found), spelling)]
    # A weighted sample without repeats. Seeding by title keeps it the same from run to run.
    possible.sort(
        key=lambda patch: -(random.Random(patch.title).random() ** (1 / 6 if patch.decisive else 1))
    )
    return patches + sorted(possible[:_DRAWN], key=lambda patch: (patch.slot, patch.title))


def _additions(index: int, slot: Slot, length: int, spelling: dict[str, str]) -> Iterator[Patch]:
    place = f"at {index / length:.3f}"
    for name, text in spelling.items():
        adaptor = "{}" if _UNIT[name] == slot.unit else _ADAPTORS.get((slot.unit, _UNIT[name]))
        if adaptor and not (name == "licm" and slot.nest == "loop"):  # licm needs loop-mssa
            text = adaptor.format(text)
            yield Patch("insert", index, text, f"insert {name} after {slot.name} {place}", name in _DECISIVE)
            if name != slot.name:
                title = f"replace {slot.name} with {name} {place}"
                yield Patch("replace", index, text, title, name in _DECISIVE and slot.name in _DECISIVE)
