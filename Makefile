PYTHON ?= python3
FULL := .venv
LIGHT := .venv-light
# Idle OpenMP threads would spin on the core that the other worker needs.
PYTEST = OMP_WAIT_POLICY=PASSIVE $(1)/bin/pytest --numprocesses 2 --dist loadfile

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

$(FULL)/installed: pyproject.toml
	$(PYTHON) -m venv $(FULL)
	$(FULL)/bin/pip install --quiet --editable '.[dev]'
	touch $@

$(LIGHT)/installed: pyproject.toml
	$(PYTHON) -m venv $(LIGHT)
	$(LIGHT)/bin/pip install --quiet --editable .
	touch $@

$(LIGHT)/installed-for-tests: $(LIGHT)/installed
	$(LIGHT)/bin/pip install --quiet --editable '.[test]'
	touch $@
