"""Imports point one way, as docs/architecture.md says, and the core keeps off the machine."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter

from harness.toolchain import PACKAGE, SHIM

CORE = PACKAGE / "core"
PURE = {
    "bisect",
    "collections",
    "contextlib",
    "dataclasses",
    "datetime",
    "difflib",
    "fnmatch",
    "functools",
    "hashlib",
    "json",
    "math",
    "ntpath",
    "posixpath",
    "pydantic",
    "re",
    "html",
    "itertools",
    "pathlib",
    "textwrap",
    "typing",
    "unicodedata",
    "urllib.parse",
    "ruamel.yaml",
    "ruamel.yaml.nodes",
    "ruamel.yaml.error",
    "warnings",
}


def python_imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level:
            base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            paths = [base / alias.name for alias in node.names] if base.is_dir() else [base]
            yield from (path.with_suffix(".py") for path in paths)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.removesuffix(".abc")


def assert_one_way(graph, top, order, last):
    def level(file):
        folder = file.parent.name if top in file.parents[1:] else ""
        if file.parent == top and file.name in last:
            return len(order)
        return next(number for number, names in enumerate(order) if folder in names.split("|"))

    assert [(f.name, t.name) for f in graph for t in graph[f] if level(t) > level(f)] == []
    TopologicalSorter(graph).prepare()


def test_the_core():
    imports = {file: set(python_imports(file)) for file in CORE.rglob("*.py")}
    everything = set().union(*imports.values())
    assert {name for name in everything if isinstance(name, str)} <= PURE
    graph = {file: {t for t in found if not isinstance(t, str)} for file, found in imports.items()}
    assert all(CORE in t.parents or t.parent == PACKAGE for found in graph.values() for t in found)
    assert_one_way(
        graph, CORE, ["|budget", "tracking", "restoring", "ui"], ("events.py", "session.py")
    )


def test_the_shim():
    def imports(file):
        names = re.findall(r'"(\.[^"]*\.ts)"', file.read_text(encoding="utf-8"))
        return {(file.parent / name).resolve() for name in names}

    graph = {file: imports(file) for file in SHIM.parent.rglob("*.ts")}
    assert_one_way(graph, SHIM.parent, ["", "pi", "sidecar", "session", "ui"], ("index.ts",))


def test_the_packages():
    def package(file):
        return file.relative_to(PACKAGE).parts[0]

    graph = defaultdict(set)
    for file in PACKAGE.rglob("*.py"):
        ours = {package(t) for t in python_imports(file) if not isinstance(t, str)}
        graph[package(file)] |= ours - {package(file)}
    assert "audit" in graph["edge"]
    TopologicalSorter(graph).prepare()
