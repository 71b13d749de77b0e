"""The files that go into the project beside the build edits. None of them needs hotloop."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from hotloop.lab.compiler_calls.calls import C_SUFFIXES, FORTRAN_SUFFIXES
from hotloop.lab.compiler_calls.pgo import TRAINING_ENV
from hotloop.lab.compiler_calls.wrapper import TRAINED_IN, kept_wrapper
from hotloop.lab.recipe import Recipe
from hotloop.tuning.delivery.edits import EditRequest

_NEUTRAL = "/trained"
_TRAIN = """\
#!/usr/bin/env bash
# Trains the profile that guides the compiler, and builds the program with it.
# Run this when the sources, the compiler or the typical input have changed, and commit `profile`.
set -eo pipefail
here=$(dirname "$(readlink -f "$0")")
cd "$here/.."
unset MAKEFLAGS MFLAGS MAKELEVEL
{exports}
build() (
    # A newer date makes the build compile every source again.
    find {root} -type f -regextype posix-extended -regex '.*\\.({suffixes})' -exec touch -c {{}} +
    {build}
)

run() (
    {run}
)

counts=$(mktemp -d "$here/training.XXXXXX")
trap 'rm -rf "$counts"' EXIT
HOTLOOP_PROFILE=generate HOTLOOP_PROFILE_DIR=$counts build
{alone} run || run || true  # one thread trains much faster, but the program may need its threads
if [ -z "$(ls -A "$counts")" ]; then
    build
    echo "$0: the run wrote no counts, so the old profile stays" >&2
    exit 1
fi
(cd -P {root} && pwd) >"$counts/{trained_in}"
chmod --reference="$here" "$counts"
rm -rf "$here/profile"
mv "$counts" "$here/profile"
build
"""


def _exports(env: Mapping[str, str]) -> str:
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in env.items())


def env_script(name: str, env: Mapping[str, str]) -> str:
    variable = f"{name.upper().replace('-', '_')}_MPIRUN_OPTIONS"
    return (
        "# Settings that were measured to make this program faster. Before it runs, in a job script too:\n"
        f"#   . {name}/env.sh\n{_exports(env)}\n"
        "# Ranks on other nodes need them too:\n"
        f"#   Open MPI          mpirun ${variable} ...\n"
        f"#   MPICH, Intel MPI  mpirun -genvall ...    (the default)\n"
        "#   Slurm             srun --export=ALL ...  (the default, unless sbatch was given --export)\n"
        f'{variable}="{" ".join(f"-x {it}" for it in env)}"\n'
    )


def _train_script(request: EditRequest, recipe: Recipe, build: str | None) -> str:
    project = request.bench.project
    suffixes = sorted(suffix[1:].replace("+", r"\+") for suffix in C_SUFFIXES | FORTRAN_SUFFIXES)
    return _TRAIN.format(
        exports=_exports({name: project.fill(value, recipe.knobs) for name, value in project.env.items()}),
        root=shlex.quote(os.path.relpath(project.root, project.folder)),
        suffixes="|".join(suffixes),
        build=(build or project.fill(project.build, recipe.knobs)).strip(),
        run=project.fill(project.run, recipe.knobs).strip(),
        alone=" ".join(f"{name}={value}" for name, value in TRAINING_ENV.items()),
        trained_in=TRAINED_IN,
    )


def _profile(request: EditRequest, recipe: Recipe) -> dict[str, bytes]:
    """The counts of the confirmed build. gcc names them by path, and that of the private copy is left out."""
    bench = request.bench
    data, base = bench.counts_of(recipe), str(bench.root.parent)
    files = {TRAINED_IN: os.fsencode(f"{_NEUTRAL}/{bench.root.name}\n")}
    for path in request.settings.profiler.files(data):
        name = f"/{path.relative_to(data)}".replace(base, _NEUTRAL)
        files[name.replace(base.replace("/", "#"), _NEUTRAL.replace("/", "#"))[1:]] = path.read_bytes()
    return files


def wrapper_files(request: EditRequest, recipe: Recipe, build: str | None) -> dict[Path, bytes]:
    """`recipe` is the confirmed one. `build` is the command, if it is not the user's own."""
    wrapper = kept_wrapper(request.settings, os.path.relpath(request.bench.root, request.folder))
    files = {request.wrapper: os.fsencode(wrapper)}
    if request.train:
        files[request.train] = os.fsencode(_train_script(request, recipe, build))
        files |= {request.folder / "profile" / name: it for name, it in _profile(request, recipe).items()}
    return files
