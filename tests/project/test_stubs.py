"""The stubs of `_core` have the names and the parameters that the extension has."""

import ast
import enum
import inspect
import re
from pathlib import Path
from types import ModuleType

import pytest
from onnx_light.onnx_optim import _core

STUBS = Path(__file__).parents[2] / "python" / "onnx_light" / "onnx_optim" / "_core"
MODULES = {"__init__": _core} | {name: m for name, m in vars(_core).items() if isinstance(m, ModuleType)}


def outline(function):
    """The counts of positional parameters and of their defaults, the keywords, and `*` and `**`."""
    given = function.args
    keywords = [keyword.arg for keyword in given.kwonlyargs]
    count = len(given.posonlyargs + given.args)
    return count, len(given.defaults), keywords, bool(given.vararg), bool(given.kwarg)


def bound_signatures(name, function):
    """pybind11 writes one line of the docstring for each overload."""
    if inspect.ismethoddescriptor(function) and getattr(function, "__text_signature__", None):
        return [ast.parse(f"def f{inspect.signature(function)}: ...").body[0]]
    lines = re.findall(rf"^(?:\d+\. )?{name}\((.*)\) -> ", function.__doc__, re.MULTILINE)
    # Only the C++ names of unbound types keep these from being Python.
    return [ast.parse(f"def f({line.replace('::', '.')}): ...").body[0] for line in lines]


def check_function(name, stubs, function):
    bound = bound_signatures(name, function)
    assert sorted(map(outline, stubs)) == sorted(map(outline, bound)), name
    if len(stubs) == 1:
        by_keyword = [parameter.arg for parameter in stubs[0].args.args if parameter.arg != "self"]
        assert set(by_keyword) <= {parameter.arg for parameter in bound[0].args.args}, name


def declarations(body):
    """By name, without what only type checkers see."""
    found = {}
    for statement in body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found.setdefault(statement.name, []).append(statement)
        elif isinstance(statement, ast.AnnAssign) and ast.unparse(statement.annotation) != "TypeAlias":
            found[statement.target.id] = [statement]
    is_hidden = {name: name[0] == "_" and not isinstance(s[0], ast.FunctionDef) for name, s in found.items()}
    return {name: stubs for name, stubs in found.items() if not is_hidden[name]}


def check_members(body, owner):
    if isinstance(owner, enum.EnumMeta):
        members = {statement.targets[0].id: statement.value.value for statement in body}
        assert members == {member.name: member.value for member in owner}
        return
    declared = declarations(body)
    public = {name for name, m in vars(owner).items() if name[0] != "_" and not isinstance(m, ModuleType)}
    assert {name for name in declared if name[0] != "_"} == public
    for name, stubs in declared.items():
        member = vars(owner)[name]
        if isinstance(stubs[0], ast.ClassDef):
            check_members(stubs[0].body, member)
        elif isinstance(stubs[0], ast.FunctionDef):
            is_property = "property" in map(ast.unparse, stubs[0].decorator_list)
            assert is_property == isinstance(member, property), name
            if not is_property:
                check_function(name, stubs, member)


def test_each_module_has_a_stub():
    assert {path.stem for path in STUBS.glob("*.pyi")} == set(MODULES)


@pytest.mark.parametrize("name", MODULES)
def test_a_stub_matches_its_module(name):
    check_members(ast.parse((STUBS / f"{name}.pyi").read_text(encoding="utf-8")).body, MODULES[name])


@pytest.mark.parametrize(
    "stub",
    ["", "def rules(domain, /): ...", "def rules(): ...\ndef gone(): ...", "def rules(*, sort=True): ..."],
)
def test_a_wrong_stub_is_caught(stub):
    with pytest.raises(AssertionError):
        check_members(ast.parse(stub).body, _core.registry)


def test_settings_take_the_keywords_of_their_stub():
    body = ast.parse((STUBS / "__init__.pyi").read_text(encoding="utf-8")).body
    (keywords,) = (statement for statement in body if getattr(statement, "name", "") == "_Keywords")
    assert not _core.Settings(**dict.fromkeys(declarations(keywords.body))).changes_inputs
    with pytest.raises(TypeError, match="strict_mode"):
        _core.Settings(strict_mode=True)
