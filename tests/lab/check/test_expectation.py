import pytest

from tests.lab.check.runs import Program

pytestmark = pytest.mark.usefixtures("no_waiting")


def judged(tmp_path, original, variant, settings="", echoes=None):
    program = Program(tmp_path, lambda _: original, settings)
    return program.learn().judge(program.printing(variant), echoes or {}).complaint


@pytest.mark.parametrize(
    "variant", ["a 1\nb  2\n", "a 1\nb 2", "b 2\na 1\n", "a 1\n", "a 1\nb 2\nb 2\n", "a 1\nb 2.\n"]
)
def test_the_default_is_byte_for_byte(tmp_path, variant):
    assert judged(tmp_path, "a 1\nb 2\n", variant)


def test_threads_may_print_in_another_order_but_not_swap_results(tmp_path):
    program = Program(tmp_path, lambda _: "rank 0: 5\nrank 1: 7\n", has_threads=True)
    check = program.learn()
    assert check.judge(program.printing("rank 1: 7\nrank 0: 5\n")).complaint is None
    assert check.judge(program.printing("rank 1: 5\nrank 0: 7\n")).complaint


@pytest.mark.parametrize(
    ("variant", "is_right"),
    [
        ("e =  1.0000000001D+00 n = 3\n", True),
        ("e = 0.99999999999 n = 3\n", True),
        ("e = 1.00001 n = 3\n", False),
        ("e = 1.0 n = 4\n", False),
        ("e = NaN n = 3\n", False),
        ("e = ******* n = 3\n", False),
        ("e = 1.0 n = 3\ne = 1.0 n = 3\n", False),
    ],
)
def test_values_relax_only_what_they_match(tmp_path, variant, is_right):
    settings = r"check: {values: [{match: 'e =\s+(\S+)', rtol: 1e-9}]}"
    assert (judged(tmp_path, "e = 1.0D+00 n = 3\n", variant, settings) is None) == is_right


def test_ignored_lines_keep_their_numbers(tmp_path):
    complaint = judged(tmp_path, "host: a\nx 1\n", "host: b\nhost: c\nx 2\n", "check: {ignore: ['^host:']}")
    assert complaint == "line 3 of standard output is 'x 2' where the original has 'x 1'"


def test_a_command_replaces_the_default_but_not_the_named_files(tmp_path):
    program = Program(tmp_path, lambda _: {"": "x 1\n", "out": "2\n"}, "check: {command: ./ok, files: [out]}")
    check = program.learn()
    assert check.judge(program.printing({"": "x 5\n", "out": "2\n"})).complaint is None
    assert check.judge(program.printing({"": "x 1\n", "out": "3\n"})).complaint
    assert "status is 3" in check.judge(program.run(status=3)).complaint


def test_binary_files_are_compared(tmp_path):
    assert judged(tmp_path, {"u.bin": b"\0\1"}, {"u.bin": b"\0\2"}) == "u.bin differs from the original's"


@pytest.mark.parametrize(
    ("original", "variant", "is_right"),
    [
        ("BLOCK_SIZE=16 sum=16", "BLOCK_SIZE=128 sum=16", True),
        ("bs =  16, sum 3", "bs = 128, sum 3", True),
        ("using 16x16 tiles, sum 3", "using 128x128 tiles, sum 3", True),
        ("BLOCK_SIZE=16 sum=16", "BLOCK_SIZE=128 sum=128", False),
        ("block sum = 16", "block sum = 128", False),
        ("found 16 primes", "found 128 primes", False),
        ("16", "128", False),
        ("block 16 mass 1.16", "block 128 mass 1.128", False),
    ],
)
def test_an_echoed_knob_is_no_wrong_result(tmp_path, original, variant, is_right):
    settings = "knobs: {BLOCK_SIZE: [16, 128]}"
    assert (judged(tmp_path, original, variant, settings, {"16": "128"}) is None) == is_right


@pytest.mark.parametrize(("ranks", "has_threads"), [((5, 7), True), ((1, 2), False)])
def test_the_word_rank_does_not_free_the_order_of_results(tmp_path, ranks, has_threads):
    form = "matrix A\nrank = {}\nmatrix B\nrank = {}\n"
    program = Program(tmp_path, lambda _: form.format(*ranks), has_threads=has_threads)
    assert program.learn().judge(program.printing(form.format(*ranks[::-1]))).complaint
