"""The real Makefile and build script, in a copy of the project, with a pip that only takes notes."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from scripts import prerequisites
from scripts.constraints import pins
from scripts.environment import CONSTRAINTS, CPU_INDEX, PROJECT, Environment
from scripts.prerequisites import COMPILER, HEADERS, VENV, BuildError, require

FAKE_PYTHON = """#!/bin/sh
[ "$2" = scripts.run ] && exec cat
case "$3" in
--version) echo "pip 23.2 (python 3.11)" ;;
config) echo "$FAKE_PIP_CONFIG" ;;
install) cat; echo "Collecting"; echo "$*" >>installs.txt; exit "${FAKE_PIP_STATUS:-0}" ;;
esac
"""


class Checkout:
    def __init__(self, folder: Path):
        self.folder = folder
        self.packages = folder / ".venv/lib/python3.11/site-packages"
        shutil.copytree(PROJECT / "scripts", folder / "scripts")
        for name in ("Makefile", "pyproject.toml", "hatch_build.py", "constraints.txt"):
            shutil.copy(PROJECT / name, folder)
        self.write(".venv/pyvenv.cfg", "")
        self.write(".venv/bin/python", FAKE_PYTHON)
        self.write(".venv/bin/pip", f"#!{folder}/.venv/bin/python")
        self.write(self.packages / "hnswlib-0.8.0.dist-info/INSTALLER", "pip")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def make(self, *arguments, typed="", **variables):
        """Its own variables only: those of an outer `make test VENV=…` would send it to the real environment."""
        variables |= {"PATH": os.environ["PATH"], "PYTHON": sys.executable}
        self.write("installs.txt", "")
        options = {"cwd": self.folder, "env": variables, "input": typed, "capture_output": True, "text": True}
        return subprocess.run(["make", *arguments], check=False, **options)

    @property
    def installs(self):
        """What the last make asked pip for."""
        return {line.split()[-1]: line for line in (self.folder / "installs.txt").read_text().splitlines()}


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path.resolve() / "a project")


def test_the_build_leaves_stdin_and_stdout_to_the_chat(checkout):
    result = checkout.make("run", typed="My cat is Bublik\n")
    assert (result.returncode, result.stdout) == (0, "My cat is Bublik\n")
    assert "Collecting" in result.stderr


@pytest.mark.parametrize("extras", ["", "postgres"])
def test_a_build_without_local_models_fetches_no_torch(checkout, extras):
    checkout.make("run", f"EXTRAS={extras}")
    assert "torch" not in checkout.installs


@pytest.mark.parametrize("extra", ["local", "whisper", "all"])
def test_pip_is_upgraded_and_then_torch_comes_from_the_cpu_index(checkout, extra):
    checkout.make("run", f"EXTRAS={extra}", FAKE_PIP_CONFIG="global.cert='/etc/ca.pem'")
    pip, torch, project = checkout.installs.values()
    assert "pip>=" in pip
    assert f"constraints.txt --index-url {CPU_INDEX} --no-deps torch" in torch
    assert project.endswith(f"constraints.txt --editable .[{extra}]")


@pytest.mark.parametrize("source", ["global.index-url", "install.extra-index-url", ":env:.find-links"])
def test_sources_that_pip_already_has_are_respected(checkout, source):
    checkout.make("run", "EXTRAS=local", FAKE_PIP_CONFIG=f"{source}='file:///wheels'")
    assert list(checkout.installs)[1:] == [".[local]"]


def test_only_new_extras_or_versions_cause_another_build(checkout):
    checkout.make("run")
    checkout.make("run", "EXTRAS=all")
    assert ".[all]" in checkout.installs
    assert checkout.make("run").stderr == ""
    checkout.write("constraints.txt", "torch==3")
    checkout.make("run")
    assert ".[all]" in checkout.installs


def test_a_failed_build_starts_nothing_and_is_finished_next_time(checkout):
    failed = checkout.make("run", typed="Hi", FAKE_PIP_STATUS="1")
    assert (failed.returncode, failed.stdout) == (2, "")
    assert "Run make again" in failed.stderr
    checkout.write(checkout.packages / "numpy-2.dist-info/METADATA", "half installed")
    assert checkout.make("run", typed="Hi").stdout == "Hi"
    assert "." in checkout.installs
    assert [path.name for path in checkout.packages.iterdir()] == ["hnswlib-0.8.0.dist-info"]


def test_a_moved_or_half_made_environment_is_not_trusted(checkout):
    original = Environment(checkout.folder / ".venv")
    moved = Environment(shutil.copytree(original.folder, checkout.folder / "moved"))
    assert (original.works(), moved.works()) == (True, False)
    original.python.unlink()
    assert not original.works()


def test_a_folder_that_is_no_environment_is_never_cleared(checkout):
    checkout.write("notes/diary.txt", "mine")
    assert "is not a virtual environment" in checkout.make("run", "VENV=notes").stderr
    assert (checkout.folder / "notes/diary.txt").read_text() == "mine"


def test_without_a_recent_python_make_says_what_to_install(checkout):
    result = checkout.make("run", "PYTHON=false")
    assert result.returncode == 2
    assert "needs Python 3.11 to 3.14" in result.stderr


def test_a_compiler_is_needed_only_until_hnswlib_is_built(checkout):
    assert checkout.make("environment", CXX="no-such-compiler").returncode == 0
    shutil.rmtree(checkout.packages)
    assert "apt install g++" in checkout.make("environment", "EXTRAS=all", CXX="no-such-compiler").stderr
    assert not checkout.installs


def test_all_that_is_missing_is_named_in_one_command(monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr(prerequisites, "find_spec", lambda name: None)
    monkeypatch.setattr(sysconfig, "get_path", lambda name: tmp_path)
    with pytest.raises(BuildError, match=r"apt install python3\.\d+-venv g\+\+ python3\.\d+-dev"):
        require(VENV, COMPILER, HEADERS)


def test_pins_name_no_local_build_and_not_the_project():
    installs = [("torch", "2.13.0+cpu", False), ("mnemogram", "1", True), ("Json_Repair", "0.6", False)]
    report = [{"metadata": {"name": name, "version": version}, "is_direct": own} for name, version, own in installs]
    assert pins(json.dumps({"install": report})) == "json-repair==0.6\ntorch==2.13.0\n"


def test_the_constraints_suit_any_index():
    assert not set("+@/") & set(CONSTRAINTS.read_text())


def test_make_passes_over_a_python_that_is_too_new(checkout, tmp_path):
    python = tmp_path / "python3.15"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} -c "import sys; sys.version_info = (3, 15, 0); $2"\n')
    python.chmod(0o700)
    assert "needs Python 3.11 to 3.14" in checkout.make("run", f"PYTHON={python}").stderr
