# Only the product writes to stdout, and only it reads stdin, so `make run` works in a pipe.
.SILENT:
MAKEFLAGS += --no-print-directory
.PHONY: run test environment constraints python

# Libraries are compiled as they are first imported. With this set, every start would compile them again.
unexport PYTHONDONTWRITEBYTECODE

VENV ?= .venv
EXTRAS ?=
PYTHON ?= python3 python3.14 python3.13 python3.12 python3.11

is_supported = -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))'
python := $(shell for name in $(PYTHON); do $$name $(is_supported) 2>/dev/null && echo $$name && break; done)
build = $(python) -m scripts.environment "$(VENV)" $(1) </dev/null >&2

run: environment
	exec "$(VENV)/bin/python" -m scripts.run

test: python
	$(call build,dev all)
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/lint-imports"
	# mypy uses one core, so it runs beside the tests. Either one's failure fails the target.
	"$(VENV)/bin/mypy" & "$(VENV)/bin/pytest" -n auto --dist worksteal; tests=$$?; wait $$! && exit $$tests

environment: python
	$(call build,$(EXTRAS))

constraints: python
	$(python) -m scripts.constraints </dev/null >&2

python:
ifeq ($(python),)
	echo "Mnemogram needs Python 3.11 to 3.14, and found none among: $(PYTHON)." >&2
	echo "Install one (apt install python3.11, dnf install python3.12, brew install python@3.12)," >&2
	echo "or say where it is: make run PYTHON=/path/to/python3.12" >&2
	exit 2
endif
