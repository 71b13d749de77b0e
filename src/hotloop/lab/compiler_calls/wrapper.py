"""Compiler settings as a stand-alone script. It must run the same commands as `CompilerSettings.commands`."""

from collections.abc import Iterable
from shlex import join, quote

from hotloop.lab.compiler_calls.pgo import MERGED, Profiler
from hotloop.lab.compiler_calls.pipeline import CLANG_BACK, CLANG_FRONT, FLANG_FRONT, NO_OBJECT, Pipeline
from hotloop.lab.compiler_calls.settings import (
    HUGE_STATIC,
    HUGE_STATIC_OPTIONS,
    NO_PROGRAM,
    CompilerSettings,
    ties_to_processor,
)
from hotloop.lab.toolchain.identity import DRIVER_NAMES, SUFFIXES

NATIVE = (
    "The next line ties the program to this kind of processor. For others, delete it and build from clean."
)
TRAINED_IN = "trained-in"

_OPENING = """\
#!/usr/bin/env bash
# Compiler settings found by hotloop. This script needs only bash and the compiler's own tools.
# Put it before the compiler, in every call that compiles or links: make CC="/path/to/this-script gcc"
"""
_TWO_STEPS = """\
#
# The build is profile-guided. Clean before each of its two builds, and make both in the same folder:
#   1. build with HOTLOOP_PROFILE=generate, and run the program on a typical input
#      (an OpenMP program trains much faster with OMP_THREAD_LIMIT=1);
#   2. build with HOTLOOP_PROFILE=use, which is the default.
# The counts go to HOTLOOP_PROFILE_DIR, by default `profile` beside this script.
# Delete them, and train again, when the sources change.
"""
_TRAINED = """\
#
# The build is guided by the counts in `profile`. `train`, beside this script, takes them again.
"""
_READ_CALL = """\
set -e
[ $# -gt 0 ] || { echo "usage: $0 COMPILER ARGUMENTS..." >&2; exit 2; }
[ ! "$1" -ef "$0" ] || exec "$@"  # a recursive make can put it in twice
call=("$@")

has() {  # Does the call have one of these words?
    local word wanted
    for word in "${call[@]}"; do for wanted; do [ "$word" != "$wanted" ] || return 0; done; done
    return 1
}

# Questions to the compiler, and calls that only preprocess, pass unchanged.
if has -E -M -MM -fsyntax-only --version --help; then exec "$@"; fi
case ${2-} in
    "" | -print-* | --print-* | -dump[mvfs]* | -show* | --showme*) exec "$@" ;;
    -[vV]) [ $# -gt 2 ] || exec "$@" ;;
esac
"""
_SOURCES = """\
sources=()  # positions in the call
for ((i = 1; i < $#; i++)); do
    case ${call[i - 1]} in -o | -include | -MF | -MT | -MQ) continue ;; esac
    case ${call[i]} in
        -*) ;;
        @SUFFIXES@) sources+=("$i") ;;
    esac
done

compiles() {  # Does the path of a source end in one of these?
    local i ending
    for i in "${sources[@]}"; do
        for ending; do [[ $(readlink -f "${call[i]}") != *"$ending" ]] || return 0; done
    done
    return 1
}
"""
_SCRATCH = """\
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"""
_PROFILE = """\
here=$(dirname "$(readlink -f "$0")")
data=${HOTLOOP_PROFILE_DIR:-$here/profile}
case ${HOTLOOP_PROFILE:-use} in
    generate) call+=(@GENERATE@) ;;
    use)
        if [ -z "$(find "$data" -name @COUNTS@ 2>/dev/null)" ]; then
            echo "$0: no counts in $data: @REMEDY@" >&2
            exit 1
        fi@PREPARE@
        call+=(@USE@) ;;
    *) echo "$0: HOTLOOP_PROFILE must be generate or use" >&2; exit 2 ;;
esac
"""
_RELOCATE = """
        # gcc names counts by the object's full path, with # for /. These links give them the names of today.
        was=$(tr '#' / <"$data/@TRAINED_IN@")
        now=$(cd -P "$here"/@ROOT@ && pwd)
        while IFS= read -r -d '' name; do
            stem=${name##*[/#-]}
            [[ $* == *"${stem%.gcda}"* ]] || continue
            path=${name//#//} path=/${path#/}
            case $path in
                "$was"/*) path=$now${path#"$was"} ;;
                "${was%/*}"/*) path=${now%/*}${path#"${was%/*}"} ;;
            esac
            [[ $name != '#'* ]] || path=/${path//\\//#}
            mkdir -p "$scratch${path%/*}"
            ln -s "$data/$name" "$scratch$path"
        done < <(find "$data" -name '*.gcda' -printf '%P\\0')
        data=$scratch
        # gcc takes another full path to a source for a change in it.
        [[ $was == "$now" || $* != *"$now"* ]] || call+=(-Wno-coverage-mismatch)"""
_PIPELINE = """\
value() {  # The value of an option, attached or apart.
    local i
    for i in "${!call[@]}"; do
        case ${call[i]} in
            "$1") echo "${call[i + 1]}"; return ;;
            "$1"*) echo "${call[i]#"$1"}"; return ;;
        esac
    done
}

passes=@PASSES@
if compiles @FILES@ && ! has @NO_OBJECT@; then
    others=("${call[@]}") last=("${call[@]}") n=0
    for i in "${sources[@]}"; do unset 'others[i]'; done
    for i in "${sources[@]}"; do
        name=${call[i]##*/} target= dependencies=()
        if has -c; then target=$(value -o); fi
        target=${target:-${name%.*}.o}
        if has -MD -MMD; then
            [ -n "$(value -MF)" ] || dependencies+=(-MF "${target%.*}.d")
            [ -n "$(value -MT)$(value -MQ)" ] || dependencies+=(-MQ "$target")
        fi
        "${others[@]}" "${call[i]}" @FRONT@ "${dependencies[@]}" \\
            -c -emit-llvm -o "$scratch/$n.read.bc"@QUIET@
        @OPT@ \\
            -passes="$passes" "$scratch/$n.read.bc" -o "$scratch/$n.optimised.bc"
@BACK@
        n=$((n + 1))
    done
    has -c || "${last[@]}"@LAST@
    exit
fi
"""
_CLANG_BACK = """\
        last[i]=$scratch/$n.optimised.bc
        if has -c; then "${others[@]}" "${last[i]}" @OPTIONS@ -o "$target"; fi"""
_LLC_BACK = """\
        if has -c; then last[i]=$target; else last[i]=$scratch/$n.o; fi
        @LLC@ "$scratch/$n.optimised.bc" -o "${last[i]}\""""


def needs_wrapper(settings: CompilerSettings) -> bool:
    """Whether plain flags fall short of saying it all."""
    return bool(
        settings.file_flags
        or settings.pipeline_in_use
        or settings.profile_guided
        or settings.compilers
        or settings.huge_static
    )


def wrapper_script(settings: CompilerSettings) -> str | None:
    """A script to be called as `wrapper COMPILER ARGUMENTS...`, if one is needed."""
    return _script(settings, None) if needs_wrapper(settings) else None


def kept_wrapper(settings: CompilerSettings, root: str) -> str:
    """The same for a folder in the project, whose profile holds wherever the project lies. `root` leads there."""
    return _script(settings, root)


def _script(settings: CompilerSettings, root: str | None) -> str:
    pipeline = settings.pipeline_in_use
    parts = [_OPENING + ((_TRAINED if root else _TWO_STEPS) if settings.profile_guided else "")]
    if any(map(ties_to_processor, settings.all_flags)):
        parts.append(f"# {NATIVE}\nuse_native_flags=yes\n")
    parts.append(_READ_CALL)
    if settings.file_flags or pipeline:
        suffixes = (f"*{suffix}" for group in SUFFIXES.values() for suffix in group)
        parts.append(_fill(_SOURCES, SUFFIXES="|".join(suffixes)))
    if pipeline or settings.huge_static or (settings.profile_guided and (root or settings.profiler.merger)):
        parts.append(_SCRATCH)
    if settings.compilers:
        parts.append(_other_compilers(dict(settings.compilers)))
    if settings.flags:
        parts.append(f"call+=({_words(settings.flags)})\n")
    if settings.file_flags:
        parts.append(_file_flags(settings.file_flags))
    if settings.profile_guided:
        parts.append(_profile(settings.profiler, root))
    if settings.huge_static:
        parts.append(_huge_static(settings.huge_static))
    if pipeline:
        parts.append(_pipeline(pipeline))
    return "\n".join((*parts, '"${call[@]}"\n'))


def _fill(template: str, **values: str) -> str:
    # Split once, so that an @ in a value is never taken for a field.
    pieces = template.replace("[@]", "[\0]").replace("$@", "$\0").split("@")
    return "".join(values[piece] if i % 2 else piece.replace("\0", "@") for i, piece in enumerate(pieces))


def _words(flags: Iterable[str]) -> str:
    return " ".join(
        f"${{use_native_flags:+{flag}}}" if ties_to_processor(flag) else quote(flag) for flag in flags
    )


def _other_compilers(compilers: dict[str, str]) -> str:
    swaps = {language: f"call[0]={quote(path)} " for language, path in compilers.items()}
    arms = (
        f"    {' | '.join(names)}) {swaps.get(language, '')};;\n" for language, names in DRIVER_NAMES.items()
    )
    return f"case ${{1##*/}} in\n{''.join(arms)}esac\n"


def _file_flags(file_flags: Iterable[tuple[str, tuple[str, ...]]]) -> str:
    return "".join(
        f"if compiles {quote(ending)}; then call+=({_words(flags)}); fi\n" for ending, flags in file_flags
    )


def _profile(profiler: Profiler, root: str | None) -> str:
    def words(flags: tuple[str, ...], place: str) -> str:
        return " ".join(flag.replace("{}", f'"{place}"') for flag in flags)

    merged = f"$scratch/{MERGED}"
    prepare = _fill(_RELOCATE, TRAINED_IN=TRAINED_IN, ROOT=quote(root)) if root else ""
    if profiler.merger:
        prepare = f'\n        {quote(profiler.merger)} merge -o "{merged}" "$data"/{profiler.counts}'
    return _fill(
        ("cd -P .  # gcc takes its folder from $PWD\n" if root else "") + _PROFILE,
        REMEDY="run $here/train" if root else "first build with HOTLOOP_PROFILE=generate and run the program",
        GENERATE=words(profiler.generate, "$data"),
        COUNTS=quote(profiler.counts),
        PREPARE=prepare,
        USE=words(profiler.use, merged if profiler.merger else "$data"),
    )


def _huge_static(compiler: str) -> str:
    command = join((compiler, *HUGE_STATIC_OPTIONS))
    return (
        f"if ! has {join(NO_PROGRAM)}; then\n"
        f"    cat >\"$scratch/{HUGE_STATIC.name}\" <<'END'\n{HUGE_STATIC.read_text()}END\n"
        f'    {command} "$scratch/{HUGE_STATIC.name}" -o "$scratch/huge_static.o"\n'
        '    call+=("-Wl,$scratch/huge_static.o")\n'
        "fi\n"
    )


def _pipeline(pipeline: Pipeline) -> str:
    flang = bool(pipeline.llc)
    return _fill(
        _PIPELINE,
        PASSES=quote(pipeline.passes),
        FILES=join(pipeline.files),
        NO_OBJECT=join(NO_OBJECT),
        FRONT=join(FLANG_FRONT if flang else CLANG_FRONT),
        QUIET=" 2> >(grep -v '^BISECT' >&2)" if flang else "",
        OPT=join(pipeline.opt),
        BACK=_fill(_LLC_BACK, LLC=join(pipeline.llc))
        if flang
        else _fill(_CLANG_BACK, OPTIONS=join(CLANG_BACK)),
        LAST="" if flang else f" {join(CLANG_BACK)}",
    )
