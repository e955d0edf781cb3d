# Every target sets up what it needs in .venv, so each works alone in a fresh clone.

PYTHON ?= python3
PYTEST_ARGS ?=

VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
# A file's tests share a process, so each engine and each costly fixture of a file starts once.
PYTEST := $(BIN)/pytest --numprocesses=auto --dist=loadfile
# The folders are listed too, so that removing a file also counts as a change.
CORE := setup.py $(shell find src)

.PHONY: help build demo test engines lint docs sanitize clean
.DELETE_ON_ERROR:

help:
	@echo "make demo      fit a tree to the Titanic table and print its rules"
	@echo "make test      run the tests (PYTEST_ARGS='-k rules' picks some)"
	@echo "               (make test-quick runs some from every folder, in under 30 seconds)"
	@echo "make engines   install the databases and runtimes that make test otherwise skips"
	@echo "make lint      run ruff, cython-lint, mypy and import-linter"
	@echo "make docs      build the searchable manual, at build/docs/index.html"
	@echo "make sanitize  run the tests under AddressSanitizer and UBSan (Linux, gcc)"
	@echo "make build     only compile the core and install it into $(VENV)"
	@echo "               (CART_CORE_OPTIMIZE=-O1 compiles sooner, but gives a slower core)"
	@echo "make clean     remove all that was built"

build: $(VENV)/built

demo: $(VENV)/built
	@$(BIN)/cart-core demo

test: $(VENV)/built $(VENV)/has-test
	$(PYTEST) --durations=10 $(PYTEST_ARGS)

.PHONY: test-quick
test-quick: $(VENV)/built $(VENV)/has-test
	$(PYTEST) -m quick $(PYTEST_ARGS)

engines: $(VENV)/has-engines

# cython-lint looks for pycodestyle on the PATH.
lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd %.pxi,$(CORE))
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Afresh each time, since Sphinx does not repeat the warnings of a page that it has cached.
docs: $(VENV)/built $(VENV)/has-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/docs

clean:
	rm -rf $(VENV) build dist *.egg-info cart_core/_core/*.so

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# has-build, has-test and so on: the requirements of that name are installed.
$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python .ci/requirements.py $* > $@.txt
	$(PIP) install --requirement $@.txt
	@touch $@

$(VENV)/built: $(CORE) $(VENV)/has-build
	@echo "Compiling the core. This takes a minute or two."
	$(PIP) install --no-build-isolation --no-deps --editable .
	@touch $@

SANITIZED := build/sanitize
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# Python is not built with AddressSanitizer, so its runtime must be preloaded, and with it the C++
# runtime whose exceptions it intercepts.
RUNTIMES = $(shell gcc -print-file-name=libasan.so) $(shell gcc -print-file-name=libstdc++.so.6)

$(SANITIZED)/built: $(CORE) $(VENV)/has-build
	rm -rf $(SANITIZED)
	CC=gcc CFLAGS="$(SANITIZERS) -g1 -fno-omit-frame-pointer -fno-wrapv" LDFLAGS="$(SANITIZERS)" \
	$(BIN)/python setup.py --quiet build_ext \
		--build-lib $(SANITIZED)/lib --build-temp $(SANITIZED)/temp
	@touch $@

# Python keeps memory until exit on purpose, so leaks are not reported. --capture=sys lets a report
# reach the terminal, and the plugin stops the run unless it has the sanitized build. The engines
# are not our code, and would inherit the runtimes.
sanitize: $(SANITIZED)/built $(VENV)/has-test
	find $(SANITIZED)/lib -type f ! -name '*.so' -delete
	$(BIN)/python setup.py --quiet build_py --build-lib $(SANITIZED)/lib
	LD_PRELOAD="$(RUNTIMES)" PYTHONMALLOC=malloc \
	ASAN_OPTIONS=halt_on_error=1:detect_leaks=0:allocator_may_return_null=1 \
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
	PYTHONSAFEPATH=1 PYTHONPATH="$(CURDIR)/$(SANITIZED)/lib:$(CURDIR)/.ci" \
	$(PYTEST) -p sanitized_build --capture=sys -m 'not engine' $(PYTEST_ARGS)
