from hotloop.lab.toolchain.installed import newest_tool


def test_a_tool_is_found_under_its_plain_name_or_else_its_newest_release(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert newest_tool("llvm-symbolizer") is None
    for name in ("llvm-symbolizer-9", "llvm-symbolizer-19", "llvm-symbolizer-old"):
        (tmp_path / name).touch(0o755)
    (tmp_path / "llvm-symbolizer-20").touch(0o644)
    assert newest_tool("llvm-symbolizer") == str(tmp_path / "llvm-symbolizer-19")
    (tmp_path / "llvm-symbolizer").touch(0o755)
    assert newest_tool("llvm-symbolizer") == str(tmp_path / "llvm-symbolizer")
