"""Finds a Python program as a shell or `python` would, and runs it in this process."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import re
import runpy
import shutil
import sys
import sysconfig
import zipfile

# The second form is what installers write if the interpreter's path is long or has spaces.
_PYTHON_SHEBANG = re.compile(rb"#!(.*(python|pypy)|/bin/sh\n'''exec')")
_LONGEST_SHEBANG = 4096


def _can_import(name: str) -> bool:
    parent = name.rpartition(".")[0]
    if not name or (
        parent and not (_can_import(parent) and hasattr(importlib.import_module(parent), "__path__"))
    ):
        return False
    return name in sys.modules or importlib.util.find_spec(name) is not None


def run_module(name: str) -> None:
    sys.path.insert(0, os.getcwd())
    if not _can_import(name):
        sys.exit(f"onnx-light: there is no module named '{name}'")
    runpy.run_module(name, run_name="__main__", alter_sys=True)


def _is_python(command: str) -> bool:
    """On Windows, a console script is a launcher that ends in an archive, which Python can run."""
    with open(command, "rb") as file:
        return bool(_PYTHON_SHEBANG.match(file.read(_LONGEST_SHEBANG))) or zipfile.is_zipfile(file)


def _run_file(path: str) -> None:
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    runpy.run_path(path, run_name="__main__")


def _run_command(path: str) -> None:
    try:
        _run_file(path)
    except ModuleNotFoundError as error:
        if os.path.dirname(path) == sysconfig.get_path("scripts"):
            raise
        sys.exit(f"onnx-light: {error} for {path}; install that tool and onnx-light in one environment")


def run_script(name: str) -> None:
    """A file comes first, then a command on the PATH, then a console script of this environment."""
    if os.path.isfile(os.path.join(name, "__main__.py")) or (
        os.path.exists(name) and not os.path.isdir(name)
    ):
        return _run_file(name)
    command = shutil.which(name)
    if command and _is_python(command):
        return _run_command(command)
    # The PATH may have only a version manager's shim for it.
    for script in importlib.metadata.entry_points(group="console_scripts", name=name):
        sys.exit(script.load()())
    if command:
        sys.exit(f"onnx-light: {command} is no Python program, so its inference cannot be replaced")
    sys.exit(f"onnx-light: there is no script '{name}', here or on the PATH")
