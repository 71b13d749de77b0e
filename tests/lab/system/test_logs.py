import re
from pathlib import Path

import pytest

import hotloop
from hotloop.lab.supervisor.process import Launch
from hotloop.lab.system import logs
from tests.projects import write_project

ABORTS_DEEP_DOWN = """
program app
  call descend(12)
contains
  recursive subroutine descend(n)
    integer :: n
    if (n > 0) call descend(n - 1)
    write(0, *) 'unable to open input.h5'
    call abort()
  end
end
"""
RULE = "-" * 74


def log_named_in(error):
    return Path(re.search(r"^Full output: (.*)", str(error), re.MULTILINE)[1]).read_text()


def having_printed(folder, stdout="", stderr=""):
    launch = Launch("./app", folder, folder)
    launch.stdout.write_text(stdout)
    launch.stderr.write_text(stderr)
    return launch


def numbered(text, count):
    return "".join(f"{text} {number}\n" for number in range(count))


def test_a_backtrace_does_not_hide_the_programs_last_words(tmp_path):
    write_project(tmp_path, {"app.f90": ABORTS_DEEP_DOWN}, build="gfortran -O0 app.f90 -o app", run="./app")
    with pytest.raises(hotloop.ProgramError, match=r"unable to open input\.h5") as failure:
        hotloop.profile(tmp_path)
    assert "#12" not in str(failure.value)
    assert "#12" in log_named_in(failure.value)


def test_what_a_crash_left_in_a_buffer_is_shown(tmp_path):
    source = '#include <stdio.h>\nint main(void) { puts("the mesh is tangled"); return *(volatile int *)0; }'
    write_project(tmp_path, {"a.c": source}, build="cc a.c -o a", run="mkdir out && ./a")
    with pytest.raises(hotloop.ProgramError, match="the mesh is tangled"):
        hotloop.check(tmp_path)


def test_a_failed_build_shows_its_first_error_however_much_follows(tmp_path):
    source = "#warning early\nint a = first_mistake;\n" + "#warning late\n" * 40
    write_project(tmp_path, {"a.c": source}, build="cc -c a.c", run="true")
    with pytest.raises(hotloop.ProgramError, match=r"a\.c:2:.*first_mistake"):
        hotloop.check(tmp_path)


def test_a_failed_check_names_the_log_and_clean_removes_it(tmp_path):
    write_project(tmp_path, build="true", run="seq 100", check={"expect": "PASSED"})
    with pytest.raises(hotloop.ProgramError, match="matched nothing") as failure:
        hotloop.check(tmp_path)
    assert "\n17\n" in log_named_in(failure.value)
    hotloop.clean(tmp_path)
    assert not list(tmp_path.rglob("*.log"))


@pytest.mark.parametrize(
    ("stdout", "stderr"),
    [
        ("the cause\n", numbered("warning", 30)),
        ("", f"the cause\n{RULE}\nMPI_ABORT was invoked on rank 0\n{numbered('NOTE', 20)}{RULE}\n"),
        ("", "the cause\n" + "".join(f"[node7:311] [{at:2}] ./app(+0x11c9)[0x55d0]\n" for at in range(20))),
        ("", "the cause\n" + "STOP 1\n" * 64),
        (f"{numbered('L2 error: 1e-', 30)}\x1b[31mERROR\x1b[0m: the cause\n{numbered('timer', 30)}", ""),
    ],
)
def test_the_cause_is_shown_in_a_few_lines(tmp_path, stdout, stderr):
    shown = logs.excerpt(having_printed(tmp_path, stdout, stderr))
    assert "the cause" in shown and shown.count("\n") < 20


def test_one_line_on_a_crash_is_no_stack_frame(tmp_path):
    launch = having_printed(tmp_path, "step 1\n", "bad index\nBacktrace for this error:\n#0  0x7f in ???\n")
    assert logs.last_words(launch, tmp_path / "logs").startswith("bad index (full output: /")


def test_old_logs_are_dropped_and_a_users_folder_is_never_used(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "_MOST_LOGS", 3)
    for number in range(5):
        logs.keep_log(having_printed(tmp_path, str(number)), tmp_path / "ours")
    assert len(list((tmp_path / "ours").glob("*.log"))) == 3
    (tmp_path / "theirs").mkdir()
    assert logs.keep_log(having_printed(tmp_path), tmp_path / "theirs") is None
