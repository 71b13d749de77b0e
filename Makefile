PYTHON ?= python3
BIN = .venv/bin
# The tests start hotloop hundreds of times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test long-test lint docs system-packages

demo: .venv/installed
	$(BIN)/hotloop tune examples/matmul --budget 1m

test: system-packages lint
	$(BIN)/pytest -n 2 --dist worksteal

long-test: system-packages .venv/test-installed .venv/newest-compilers
	$(BIN)/pytest -m long

lint: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/command_reference.py
	$(BIN)/python -m benchmarks page

system-packages:
	@bash .ci/system-packages

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -m venv .venv || { echo "hotloop needs Python 3.11 with venv (on Debian: python3-venv)."; exit 2; }
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/test-installed: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	@touch $@

# Delete the folder to get newer ones.
.venv/newest-compilers: | .venv/installed
	@command -v micromamba >/dev/null || { echo "The long tests get the newest gcc and clang with micromamba. Install it."; exit 2; }
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --override-channels --channel conda-forge \
	  gcc gxx gfortran clang llvm-openmp llvm-tools compiler-rt || { rm -rf $@; exit 2; }
