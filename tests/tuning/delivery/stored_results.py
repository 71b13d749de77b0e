"""Results made directly, as a tuning that was stopped leaves them, and what a user does after `apply`."""

import shutil
import subprocess

from hotloop.lab.builds.binaries import read_binary
from hotloop.lab.compiler_calls.wrapper import wrapper_script
from hotloop.lab.timing.comparison import TimingVerdict
from hotloop.project.loading import load_project
from hotloop.results.tuning.result import Tuning, new_result_folder, save_tuning
from tests.projects import write_project

# Each file tells whether it got the flags, and whether they came after the build's own -O0.
SOURCES = {
    "main.c": '#include <stdio.h>\nint hot(void);\nint main(void) { printf("%d\\n", hot()); }\n',
    "hot.c": "int hot(void) {\n#ifdef __OPTIMIZE__\n  return 1;\n#else\n  return 0;\n#endif\n}\n",
}


def store_result(folder, compiler=None, env=None):
    project, results = load_project(folder), new_result_folder(folder)
    wrapper = compiler and wrapper_script(compiler)
    if wrapper:
        (results / "compiler-wrapper").write_text(wrapper)
    tuning = Tuning(
        TimingVerdict.FASTER,
        "",
        flags=compiler.flags if compiler else (),
        compiler=compiler,
        wrapper=wrapper and str(results / "compiler-wrapper"),
        env=env or {},
        build=project.whole_build,
        run=project.run,
    )
    save_tuning(results, tuning)


def tuned_project(parent, compiler, files, run="./app", **settings):
    folder = write_project(parent / "project", SOURCES | files, run=run, **settings)
    store_result(folder, compiler)
    return folder


def moved_away(folder):
    """The project as a colleague gets it."""
    shutil.rmtree(folder / ".hotloop")
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        assert ".hotloop" not in str(path.relative_to(folder))
        assert b".hotloop" not in path.read_bytes()
    (folder.parent / "else where").mkdir()
    return folder.rename(folder.parent / "else where" / "moved")


def shell(folder, command):
    done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def machine_code(program):
    return read_binary.__wrapped__(program).digest
