"""Moves a small C or C++ function into its header as `inline`, so that every caller's compiler sees it."""

import re
from dataclasses import dataclass

from hotloop.source.analysis.callees import macros_in, options_of, words_in
from hotloop.source.compilation import Compilation
from hotloop.source.emit.additions import removal
from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.files import style_of
from hotloop.source.emit.lexing import Lexical
from hotloop.source.emit.style import FileStyle
from hotloop.source.frontends.configuration import statements_of
from hotloop.source.ir.expressions import Call, Span
from hotloop.source.ir.loops import Language
from hotloop.source.ir.objects import Prototype
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import PROVEN
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform
from hotloop.source.transforms.memory.const_reference import file_with

_IN_THE_WAY = re.compile(r"\b(inline|friend|constexpr|template|__attribute__|__declspec|asm)\b|\[\[|#")
_PRAGMA = re.compile(r"#\s*pragma\s+(?!once|omp\s+(?!declare|begin)|GCC (diag|ivdep|unroll)|warning)|_Pragma")
_ARITHMETIC_PRAGMA = re.compile(
    rb"""(?:#\s*pragma\s+|_Pragma\s*\(\s*")(GCC\s+(optimize|target)|STDC|clang\s+(fp|attribute)|float_control|fp_)"""
)
_HARMLESS = re.compile(
    r"-([DUILlWg]|isystem|iquote|w$|pedantic|pipe|pthread|shared|f(PI[CE]|pi[ce]|visibility|openmp|diagnostics))"
)
"""Options that do not bear on what a function computes. Macros are looked at by themselves."""
_PIC = "-fPIC", "-fpic"


@dataclass(frozen=True)
class MoveToHeader(Transform):
    """At a routine that calls it, as a whole."""

    verb = "move to header"
    symbol: str

    def apply(self, site: Site) -> Rewritten:
        view = site.view
        callee, prototype = _callee(view, self.symbol)
        file = file_with(callee, prototype.declarator)
        header = style_of(view.program.file(file, view.source.language))
        text = _definition(callee, prototype, header)
        _require_one_meaning(callee, prototype, file, text)
        _require_one_compilation(callee, file, text)
        view = view.with_edit(_departure(callee, prototype), callee.source.file)
        view = view.with_edit(_arrival(callee, prototype, header, text), file)
        return Rewritten(view, PROVEN, f" {callee.routine.name}", (view.whole,))


def is_exported(view: RoutineView) -> bool:
    """It may be part of a shared library, whose functions gcc does not inline even within their file."""
    options = view.origins.style.options
    return any(it in _PIC for it in options) and "-fvisibility=hidden" not in options


def _callee(view: RoutineView, symbol: str) -> tuple[RoutineView, Prototype]:
    callee, *others = view.callees(Call("", (), symbols=(symbol,)))
    name, prototype = callee.routine.name, callee.routine.objects.prototype
    if others or prototype is None or callee.routine.doubt:
        raise RefusalError(f"{name} is no short function with one definition, and one prototype in a header")
    if prototype.obstacle:
        raise RefusalError(f"{name} cannot go into its header, because {prototype.obstacle}")
    language, own = callee.source.language, options_of(view.program.readings[callee.reading])
    callers = (it for it in view.program.readings if name.rpartition("::")[2].encode() in it.source.text)
    if any(options_of(it) != own or it.source.language is not language for it in callers):
        raise RefusalError(f"{name} is compiled with other options than its caller")
    is_old = "-fgnu89-inline" in own or not getattr(callee.origins.style, "has_c99", False)
    if language is Language.C and is_old:
        raise RefusalError("the build asks for C89, in which `inline` means something else")
    return callee, prototype


def _definition(callee: RoutineView, prototype: Prototype, header: FileStyle) -> str:
    """The prototype up to the name, which has no class or namespace there, and the definition from it on."""
    style, span, place = callee.origins.style, callee.routine.span, prototype.declarator
    start, rest = header.text[place.start : place.name], style.text[prototype.name : span.end]
    declared, before = header.text[place.start : prototype.end], header.before(place.start)
    stands_alone = header.after(prototype.end).text == ";" and (
        before.text in ("", *";{}:") or before.kind is not Lexical.CODE
    )
    is_plain = span.editable and re.fullmatch(r"[\w:<>*&\s]+", start) and "static" not in words_in(rest)
    is_marked = "=" in declared or _IN_THE_WAY.search(declared) or _IN_THE_WAY.search(style.text_of(span))
    if is_marked or not (stands_alone and is_plain) or re.search(r'R"|\\\r?\n', rest):
        raise RefusalError(f"{callee.routine.name} or its prototype is not declared plainly")
    return re.sub(r"\bextern\s+", "", start) + rest


def _require_one_meaning(callee: RoutineView, prototype: Prototype, header: str, text: str) -> None:
    """In every file that includes the header, and in every configuration."""
    program, routine, style = callee.program, callee.routine, callee.origins.style
    name = routine.name.rpartition("::")[2]
    lines = style.between(0, routine.span.start, Lexical.CONDITIONAL)
    words = [it.text[1:].lstrip() for it in lines]
    if sum(it.startswith("if") - it.startswith("endif") for it in words):
        raise RefusalError(f"{name} is defined inside an `#if`")
    if _PRAGMA.search(style.text) or _PRAGMA.search(prototype.declarator.text.decode("latin-1")):
        raise RefusalError(f"a pragma may say how {name} is to be compiled")
    for macro in macros_in(program, program.readings[callee.reading], text):
        defines = re.compile(rb"#[ \t]*(?:define|undef)[ \t]+%b\b" % macro.encode())
        is_given = any(it.partition("=")[0] == f"-D{macro}" for it in style.options)
        if is_given or [file for file, it in program.files.items() for _ in defines.finditer(it)] != [header]:
            raise RefusalError(f"{macro} in {name} is a macro that another file may define otherwise")
    heading = re.compile(rf"\b(?!(?:return|else|do)\b)[A-Za-z_]\w*[\s*&]+{re.escape(name)}\s*\(")
    naming = (statements_of(it) for it in program.files.values() if name.encode() in it)
    found = [it for own in naming for it in heading.finditer(own) if _starts_a_statement(own, it.start())]
    if not routine.this and len(found) > 2:
        raise RefusalError(f"{name} is declared again outside its header, or is overloaded")


def _require_one_compilation(callee: RoutineView, header: str, text: str) -> None:
    """Every file that includes the header comes to compile the function, and the linker may keep any copy."""
    program, name = callee.program, callee.routine.name
    own = program.readings[callee.reading].compilation
    for file, content in program.files.items():
        if _ARITHMETIC_PRAGMA.search(content):
            raise RefusalError(f"a pragma in {file} may say how {name} is to be compiled")
    for other in program.includers.get(header, ()):
        if own is None or (other.compiler, other.source.suffix == ".c") != (
            own.compiler,
            own.source.suffix == ".c",
        ):
            raise RefusalError(f"{other.source.name} would compile {name} with another compiler or language")
        ours, theirs = _code_options(own), _code_options(other)
        differing = {*ours} ^ {*theirs} or {a for a, b in zip(ours, theirs, strict=False) if a != b}
        for option in sorted(_macro_options(own) ^ _macro_options(other)):
            word = re.compile(rb"\b%b\b" % re.escape(re.split(r"[=(]", option[2:])[0].encode()))
            if any(
                map(word.search, (text.encode(), *(program.files.get(it, b"") for it in program.includers)))
            ):
                differing.add(option)
        if differing:
            raise RefusalError(
                f"{other.source.name} would compile {name} with other options ({min(differing)})"
            )


def _options(call: Compilation) -> list[str]:
    """A value that is a word of its own is joined to its option."""
    found: list[str] = []
    for word in call.options:
        found += [word if word.startswith("-") or not found else found.pop() + word]
    return found


def _code_options(call: Compilation) -> list[str]:
    """In their order, since the last of two rivals counts."""
    return [it for it in _options(call) if not _HARMLESS.match(it)]


def _macro_options(call: Compilation) -> set[str]:
    return {it for it in _options(call) if it.startswith(("-D", "-U"))}


def _starts_a_statement(code: str, offset: int) -> bool:
    """But for further words of a type. That tells `double *f(` from `y = x * f(`."""
    start = max(code.rfind(it, 0, offset) for it in ";{}") + 1
    before = code[start:offset]
    return bool(re.fullmatch(r"[\w\s:*&]*", before)) and "return" not in before.split()


def _comments_start(callee: RoutineView) -> int:
    """Of the comments on the lines straight above the definition, which go with it."""
    style, start = callee.origins.style, callee.routine.span.start
    for comment in reversed(style.between(style.before(start).end, start, Lexical.COMMENT)):
        if style.text.count("\n", comment.end, start) > 1 or not style.starts_line(comment.start):
            break
        start = comment.start
    return start


def _departure(callee: RoutineView, prototype: Prototype) -> Edit:
    """In C, a declaration with `extern` makes the one copy that the linker may need."""
    style, span, start = callee.origins.style, callee.routine.span, _comments_start(callee)
    if callee.source.language is Language.CXX:
        return removal(style, Span(start, span.end, span.line, span.end_line))
    declared = prototype.declarator.text[prototype.declarator.start : prototype.end].decode("latin-1")
    lines = re.sub(r"\bextern\s+", "", declared).splitlines()
    return edit(start, span.end, f"extern inline {style.newline.join(lines)};")


def _arrival(callee: RoutineView, prototype: Prototype, header: FileStyle, text: str) -> Edit:
    style, routine, start = callee.origins.style, callee.routine, prototype.declarator.start
    has_unseen_callers = (
        is_exported(callee) or "main" not in callee.program.words or "#" not in "".join(routine.symbols)
    )
    keeps_symbol = has_unseen_callers and callee.source.language is Language.CXX
    reason = header.comment("Defined here, so that its callers can inline it.", "")
    comments = style.text[_comments_start(callee) : routine.span.start].rstrip()
    heading = "inline " * (not routine.this) + "__attribute__((used)) " * keeps_symbol
    old, new = style.indent_at(routine.span.start), header.indent_at(start)
    lines = [*re.split(r"\r?\n", comments), *reason, *re.split(r"\r?\n", heading + text)][not comments :]
    moved = header.newline.join(new + it.removeprefix(old) if it.strip() else "" for it in lines)
    return edit(start, header.after(prototype.end).end, moved.removeprefix(new))
