"""Builds the virtual environment, unless it is up to date: `python -m scripts.environment FOLDER [EXTRA ...]`."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scripts.prerequisites import COMPILER, HEADERS, VENV, BuildError, require

PROJECT = Path(__file__).resolve().parent.parent
CONSTRAINTS = PROJECT / "constraints.txt"
# PyPI's torch for Linux brings several gigabytes of CUDA, which nothing here uses.
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
EXTRAS_WITH_TORCH = {"local", "whisper", "all"}
# Older ones misread the names on that index, and cannot resume a download.
PIP = "pip>=25.2"
# No debug symbols, and frequent garbage collection. Otherwise g++ takes 870 MB for hnswlib.
LEAN_COMPILER = "-g0 --param=ggc-min-expand=20 --param=ggc-min-heapsize=32768"


@dataclass(frozen=True)
class Environment:
    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    def works(self) -> bool:
        """Not if it was half made, if its Python is gone or too old, or if it was moved: its commands name its path."""
        try:
            version = self.pip_says("--version")
            at_home = str(self.folder) in (self.folder / "bin" / "pip").read_text()
        except (OSError, subprocess.CalledProcessError):
            return False
        return at_home and bool(re.search(r"\(python 3\.1[1-4]\)", version))

    def create(self) -> None:
        is_vacant = not self.folder.exists() or (self.folder.is_dir() and not any(self.folder.iterdir()))
        is_disposable = (self.folder / "pyvenv.cfg").exists() and not PROJECT.is_relative_to(self.folder)
        if not is_vacant and not is_disposable:
            raise BuildError(f"{self.folder} is not a virtual environment. Set VENV to another folder.")
        if subprocess.run([sys.executable, "-m", "venv", "--clear", self.folder], check=False).returncode:
            raise BuildError(f"Cannot create {self.folder}. Set VENV to a folder that you can write to.")

    def has(self, package: str) -> bool:
        return any(self.folder.glob(f"lib/*/site-packages/{package}-*.dist-info/INSTALLER"))

    def forget_half_installed(self) -> None:
        """pip writes INSTALLER after a package's files, yet takes a package without it for a whole one."""
        for record in self.folder.glob("lib/*/site-packages/*.dist-info"):
            if not (record / "INSTALLER").exists():
                shutil.rmtree(record)

    def has_own_sources(self) -> bool:
        return bool(re.search(r"\.(index-url|extra-index-url|find-links|no-index)=", self.pip_says("config", "list")))

    def pip_says(self, *arguments: str) -> str:
        return subprocess.run([self.python, "-m", "pip", *arguments], capture_output=True, text=True, check=True).stdout

    def install(self, *arguments: str | Path) -> None:
        # Built for this very CPU, hnswlib would crash after the server moved to another host.
        variables = {"HNSWLIB_NO_NATIVE": "1", "CPPFLAGS": LEAN_COMPILER, **os.environ}
        command = [self.python, "-m", "pip", "install", "--disable-pip-version-check", *arguments]
        # stdin and stdout belong to the chat that starts afterwards.
        pip = subprocess.run(command, cwd=PROJECT, env=variables, stdin=subprocess.DEVNULL, stdout=2, check=False)
        if pip.returncode:
            raise BuildError(
                "pip failed, and says why above. It needs the network and up to 4 GB of free disk.\n"
                "Run make again when that is cured: the build goes on from where it stopped."
            )


def build(environment: Environment, extras: set[str]) -> None:
    stamp = environment.folder / "built-from.txt"
    works = environment.works()
    built = stamp.read_text().split() if works and stamp.exists() else []
    extras = extras.union(built[1:])  # an extra, once asked for, is kept up to date
    wanted = [fingerprint(), *sorted(extras)]
    if built == wanted:
        return

    require(*([] if works else [VENV]), *([] if works and environment.has("hnswlib") else [COMPILER, HEADERS]))
    with_extras = f" with the extras: {', '.join(sorted(extras))}" if extras else ""
    print(f"Building {environment.folder}{with_extras}. The first time takes a few minutes.", file=sys.stderr)
    if not works:
        environment.create()
    stamp.unlink(missing_ok=True)
    environment.forget_half_installed()
    environment.install(PIP)
    if extras & EXTRAS_WITH_TORCH:
        install_cpu_torch(environment)
    target = f".[{','.join(sorted(extras))}]" if extras else "."
    environment.install("--no-compile", "--constraint", CONSTRAINTS, "--editable", target)  # most is never imported
    stamp.write_text("\n".join(wanted))


def install_cpu_torch(environment: Environment) -> None:
    if environment.has_own_sources():
        print("pip has sources of its own, so torch comes from them: see docs/install.md.", file=sys.stderr)
    else:
        environment.install("--constraint", CONSTRAINTS, "--index-url", CPU_INDEX, "--no-deps", "torch")


def fingerprint() -> str:
    files = [PROJECT / "pyproject.toml", PROJECT / "hatch_build.py", CONSTRAINTS]
    inputs = [bytes(PROJECT), *(file.read_bytes() for file in files)]
    return hashlib.sha256(b"\0".join(inputs)).hexdigest()


def exit_plainly(work: Callable[[], None]) -> None:
    try:
        work()
    except BuildError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    exit_plainly(lambda: build(Environment(Path(folder).resolve()), set(names)))
