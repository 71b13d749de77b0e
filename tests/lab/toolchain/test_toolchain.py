import shlex

import pytest

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.toolchain import probes
from hotloop.lab.toolchain.compilations import compilations
from hotloop.lab.toolchain.identity import from_banner, identify
from tests.lab.compiler_calls.small_builds import CLANG, CLANGXX, FLANG, GCC, GFORTRAN, GXX


@pytest.mark.parametrize(
    ("path", "family", "language"),
    [
        (GCC, "gcc", "c"),
        (GXX, "gcc", "c++"),
        (GFORTRAN, "gcc", "fortran"),
        (CLANGXX, "clang", "c++"),
        (FLANG, "flang", "fortran"),
        ("/no/such/cc", "unknown", "c"),
    ],
)
def test_installed_compilers(path, family, language):
    assert (identify(path).family, identify(path).language) == (family, language)


@pytest.mark.parametrize(
    ("banner", "family", "major"),
    [
        ("cc (Ubuntu 9.4.0-1ubuntu1~20.04.2) 9.4.0\nCopyright (C) 2019 Free Software Foundation", "gcc", 9),
        ("Intel(R) oneAPI DPC++/C++ Compiler 2024.1.0 (2024.1.0.20240308)", "intel", 2024),
        ("ifort (IFORT) 2021.10.0 20230609", "intel-classic", 2021),
        ("\nnvc++ 24.3-0 64-bit target on x86-64 Linux -tp znver3", "nvidia", 24),
        ("Cray clang version 17.0.1  (5ec9405551)", "cray", 17),
        ("Cray Fortran : Version 15.0.1", "cray", 15),
        (
            "GNU Fortran (GCC) 11.2.0 20210728 (Cray Inc.)\nCopyright (C) 2021 Free Software Foundation",
            "gcc",
            11,
        ),
    ],
)
def test_banners(banner, family, major):
    compiler = from_banner("cc", banner)
    assert (compiler.family, compiler.version[0]) == (family, major)


def test_each_source_of_each_call_is_a_compilation(tmp_path):
    calls = [
        CompilerCall(GCC, ("-fopenmp", "-DN=1", "-Iinc", "a.c", "b.c", "-o", "app"), tmp_path),
        CompilerCall(GXX, ("-DN=2", "-c", "a.c"), tmp_path),
        CompilerCall(GCC, ("a.o", "-o", "app"), tmp_path),
    ]
    first, second, as_cxx = compilations(calls)
    assert (first.source.name, second.source.name) == ("a.c", "b.c")
    assert first.options == ("-fopenmp", "-DN=1", "-Iinc")
    assert first.openmp >= 201511
    assert as_cxx.openmp is None
    assert "/usr/include" in first.system_includes
    assert any("c++" in folder for folder in as_cxx.system_includes)


def test_rejected_ignored_and_wrong_flags_are_sifted_out():
    good = [("-O3",), ("-fno-math-errno", "-fno-trapping-math")]
    ignored, unknown, wrong = ("-fprefetch-loop-arrays",), ("-fno-such-flag",), ("-Ddouble=char",)
    assert probes.accepted(identify(CLANG), [*good, ignored, unknown, wrong]) == set(good)


def test_probes_are_batched_and_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr(probes, "cache_folder", lambda: tmp_path)
    script, log = tmp_path / "counting-cc", tmp_path / "log"
    script.write_text(f'#!/bin/sh\necho >> {shlex.quote(str(log))}\nexec {GCC} "$@"\n')
    script.chmod(0o755)
    compiler, flags = identify(str(script)), [("-O3",), ("-funroll-loops",), ("-fipa-pta",)]
    log.unlink()
    assert probes.accepted(compiler, flags) == probes.accepted(compiler, flags) == set(flags)
    assert log.read_text() == "\n"
    next(tmp_path.glob("probes-*.json")).write_text("{torn")
    assert probes.accepted(compiler, flags) == set(flags)
