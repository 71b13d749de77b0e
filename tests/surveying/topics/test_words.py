from hotloop.surveying.topics import words
from hotloop.surveying.topics.words import count_words, sample


def test_identifiers_are_split_and_plurals_joined():
    found = count_words(b"computeForces(ATOM_masses, i2, XMLFile) ! the velocities of a nucleus")
    assert set(found) == {"compute", "force", "atom", "masse", "xml", "file", "the", "velocity", "nucleus"}


def test_a_repeated_line_counts_once_whatever_its_line_end():
    assert count_words(b"\xef\xbb\xbf\n! licence\r\n  ! licence\nquark\rquark gluon\xff") == {
        "licence": 1,
        "quark": 2,
        "gluon": 1,
    }


def test_the_sample_is_bounded_and_spread_over_the_files(tmp_path, monkeypatch):
    monkeypatch.setattr(words, "SAMPLE_BYTES", 100)
    monkeypatch.setattr(words, "SAMPLE_FILES", 5)
    for letter in "abcdefghij":
        (tmp_path / letter).write_text(letter * 1000)
    assert sample(list(tmp_path.iterdir())).split() == [letter.encode() * 20 for letter in "acegi"]


def test_unreadable_files_are_passed_over(tmp_path):
    (tmp_path / "b").write_text("plasma")
    assert sample([tmp_path / "a", tmp_path / "b"]) == b"plasma"
    assert sample([]) == b""
