"""New variables that hold the value of an expression, in the type that it has in every configuration."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from hotloop.source import openmp
from hotloop.source.analysis.operations import (
    FLOATING,
    costly_parts,
    fixed_value,
    is_division,
    operands_of,
    unconverted,
)
from hotloop.source.ir.editing import constants_in, descendants
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Kind,
    Literal,
    Operation,
    Reference,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Block, Branch, Clause, Jump, Language, Loop, Node, walk
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError

SINGLE, DOUBLE, UNNAMED = "float", "double", "?"
_FORTRAN_TYPES = {"real": SINGLE, "real(4)": SINGLE, "real*4": SINGLE}
_FORTRAN_TYPES |= dict.fromkeys(("doubleprecision", "real(8)", "real*8"), DOUBLE)
_LONGEST_NAME = 24
_BRINGS_OVERLOADS = re.compile(r"(?m)^(using\s+namespace\s+std\s*;|#\s*include\s*<math\.h>)")


def written_types(site: Site, value: Expression) -> set[str]:
    """The floating-point types, as the source names them, of which the widest is that of the value."""
    return {name for name, _ in _typed_parts(site, value)}


def _typed_parts(site: Site, value: Expression) -> Iterator[tuple[str, Expression]]:
    value, fortran = unconverted(value), site.flow.fortran
    overloaded = site.view.source.language is not Language.C or "tgmath" in site.view.program.words
    if value.type.kind not in FLOATING:
        return
    if isinstance(value, Reference):
        holder = next((it for it in reversed(value.path) if isinstance(it, Field)), value.variable)
        name = holder.specifier.removeprefix("implicit ").replace("kind=", "")
        yield UNNAMED if name in ("", "auto") else _FORTRAN_TYPES.get(name, name) if fortran else name, value
    elif isinstance(value, Literal):
        yield _type_of_number(site, value), value
    elif isinstance(value, Operation) and value.operator != "cast":
        yield from (it for operand in value.operands for it in _typed_parts(site, operand))
    elif isinstance(value, Call) and value.intrinsic and overloaded and not _widens_in_cxx(site, value):
        alike = all(it.type.kind is value.type.kind for it in value.arguments)
        own = [it for argument in value.arguments for it in _typed_parts(site, argument)]
        keeps = alike and {unconverted(it).type.size for it in value.arguments} == {value.type.size}
        keeps = keeps and ({name for name, _ in own} <= {SINGLE, DOUBLE} or _has_overloads(site, value))
        yield from own if keeps and value.name not in ("dble", "real") else [(UNNAMED, value)]
    else:
        yield UNNAMED if fortran else value.type.spelling.removeprefix("const "), value


def _widens_in_cxx(site: Site, call: Call) -> bool:
    """Then it is C's function for doubles, which is all that <cmath> declares outside `std`."""
    given = [(unconverted(it).type, it.type) for it in call.arguments]
    widens = any(a.kind is b.kind is Kind.REAL and a.size != b.size for a, b in given)
    return widens and site.view.source.language is Language.CXX


def _has_overloads(site: Site, call: Call) -> bool:
    """The function is sure to follow its arguments, if another build gives them another precision."""
    if site.view.source.language is not Language.CXX or call.type.kind is Kind.COMPLEX:
        return True
    name = site.style.text_of(call.span) if call.span else call.written
    return name.startswith("std::") or bool(_BRINGS_OVERLOADS.search(site.style.text))


def _type_of_number(site: Site, value: Literal) -> str:
    text = site.style.text_of(value.span) if value.span and site.flow.fortran else ""
    if any(constants_in(value)) or value.type.kind is not Kind.REAL:
        return UNNAMED
    if kind := re.search(r"_(\w+)", text):
        return _FORTRAN_TYPES.get(name := f"real({kind[1].lower()})", name)
    return {4: SINGLE, 8: DOUBLE}.get(value.type.size or 0, UNNAMED)


def temporary(site: Site, value: Expression, wish: str = "", taken: Iterable[str] = ()) -> Variable:
    name = site.fresh(wish or name_for(value), taken={*taken, *site.view.program.words})
    variable = Variable(name, f"{name}#temporary", value.type, Storage.LOCAL, None, False, True)
    parts = list(_typed_parts(site, value))
    names = {it for it, _ in parts}
    names = names - {SINGLE} or names
    if value.type.kind is Kind.REAL and len(names) == 1 and UNNAMED not in names:
        if not site.flow.fortran:
            return replace(variable, specifier=min(names))
        models = (it for own, it in parts if own in names and isinstance(it, Reference))
        if model := next((it for it in models if it.type.size == value.type.size), None):
            return replace(variable, like=model)
    read = (it.variable for it in descendants(value) if isinstance(it, Reference))
    if site.flow.fortran and any(it.specifier.startswith("implicit ") for it in read):
        # gfortran 12 takes an implicitly typed name in a BLOCK's declarations for a new variable.
        raise RefusalError("the kind of the value rests on implicit types, and a BLOCK cannot ask for it")
    return replace(variable, typed_as=value)


def name_for(value: Expression) -> str:
    """`exp(-k * t)` is `exp_kt`, and `dt / dx` is `dt_over_dx`."""
    main = next(costly_parts(value), value)
    words = [_letters(it) for it in operands_of(main)]
    if is_division(main):
        is_inverse = fixed_value(operands_of(main)[0]) is not None
        name = f"inv_{words[1]}" if is_inverse else f"{words[0] or 'value'}_over_{words[1] or 'constant'}"
    else:
        function = main.name.rpartition(":")[2] if isinstance(main, Call) else "power"
        name = f"{function}_{''.join(words) or 'value'}"
    return "_".join(re.findall("[a-z0-9]+", name.lower()))[:_LONGEST_NAME].rstrip("_")


def _letters(value: Expression) -> str:
    """The names of the first few things that it reads."""

    def names(value: Expression) -> Iterator[str]:
        if isinstance(value, Reference):
            fields = [it.name for it in value.path if isinstance(it, Field) and it.name.isidentifier()]
            yield (fields or [value.variable.name])[-1]
        elif isinstance(value, Literal) and value.name.isidentifier():
            yield value.name
        for operand in operands_of(value):
            yield from names(operand)

    found = list(dict.fromkeys(names(value)))[:2]
    return ("_" if any(len(it) > 1 for it in found) else "").join(found)


def may_declare_before(site: Site) -> bool:
    """With no braces of its own: the language allows it, and no jump passes it."""
    style, parent = site.style, site.flow.parent(site.node)
    if site.flow.fortran or not (
        site.view.source.language is Language.CXX or getattr(style, "has_c99", False)
    ):
        return False
    in_case = any(isinstance(it, Branch) and it.kind == "switch" for it in site.ancestors[-2:])
    labelled = any(isinstance(it, Jump) and it.kind == "label" for it in walk(site.view.routine.body))
    written = site.view.origins.statement_of(site.node)
    alone = len(written) == 1 if written else site.node.span.start == site.node.span.end
    return alone and not (in_case or labelled or (isinstance(parent, Block) and parent.directives))


def scoped(site: Site, nodes: tuple[Node, ...], comment: str) -> tuple[Node, ...]:
    """These statements, of which the first declare variables, for the place of the site's."""
    # A change to a neighbouring loop may pick the same name.
    is_alone = not any(isinstance(it, Loop) and it is not site.node for it in site.view.siblings(site.node))
    if is_alone and may_declare_before(site):
        return replace(nodes[0], comment=comment), *nodes[1:]
    return (Block(nodes, site.node.span.anchor, comment=comment),)


def sharing(site: Site, loop: Loop, variables: Iterable[Variable]) -> Loop:
    """The loop, with a clause for new variables if its directive has a default for them."""
    directive, names = site.worksharing, ", ".join(it.name for it in variables)
    if not (directive and names and openmp.has_clause(directive, "default")):
        return loop
    return openmp.with_clauses(loop, directive, Clause("shared", names))
