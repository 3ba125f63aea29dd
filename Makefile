PYTHON ?= python$(shell cat .python-version)
FULL := .venv
LIGHT := .venv-light
# Idle OpenMP threads would spin on the core that the other worker needs.
PYTEST = OMP_WAIT_POLICY=PASSIVE $(1)/bin/pytest --numprocesses 2 --dist loadfile
# OpenTimelineIO is compiled: for this Python and not the first on PATH, and quickly, as tests need no optimised code.
INSTALL = CMAKE_ARGS="-DPYTHON_EXECUTABLE=$(abspath $(1))/bin/python -DCMAKE_CXX_FLAGS_RELEASE=-O0 \
	-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0" \
	$(1)/bin/pip install --quiet
# The tests start hundreds of processes, and each would compile its modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-light lint

demo: $(LIGHT)/installed
	$(LIGHT)/bin/clipline order examples/pile --join demo --report demo/report.html --overwrite

test: $(FULL)/installed
	$(FULL)/bin/python tests/programs.py
	$(call PYTEST,$(FULL))

test-light: $(LIGHT)/installed-for-tests
	$(LIGHT)/bin/python tests/programs.py
	$(call PYTEST,$(LIGHT)) --light

lint: $(FULL)/installed
	$(FULL)/bin/ruff check .
	$(FULL)/bin/ruff format --check .
	$(FULL)/bin/mypy
	$(FULL)/bin/lint-imports

$(FULL)/pyvenv.cfg:
	$(PYTHON) -m venv $(FULL)

# The two slow parts share no package, so `make --jobs 2` can install them side by side.
$(FULL)/with-torch: pyproject.toml $(FULL)/pyvenv.cfg
	$(call INSTALL,$(FULL)) --no-compile --editable '.[ray]'
	touch $@

$(FULL)/with-timeline: $(FULL)/pyvenv.cfg
	$(call INSTALL,$(FULL)) --no-deps opentimelineio
	touch $@

$(FULL)/installed: $(FULL)/with-torch $(FULL)/with-timeline
	$(call INSTALL,$(FULL)) --no-compile --editable '.[dev]'
	touch $@

$(LIGHT)/installed: pyproject.toml
	$(PYTHON) -m venv $(LIGHT)
	$(call INSTALL,$(LIGHT)) --editable .
	touch $@

$(LIGHT)/installed-for-tests: $(LIGHT)/installed
	$(call INSTALL,$(LIGHT)) --editable '.[test]'
	touch $@
