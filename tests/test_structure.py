"""The source has no import circle, and says what each public name does."""

import ast
import graphlib
import importlib
import inspect
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import gibbsym as gs

PACKAGE = Path(gs.__file__).parent


def sources(package):
    """Return the path of each module, by its dotted name."""
    found = {}
    for path in sorted(package.rglob("*.py")):
        name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        found[name.removesuffix(".__init__")] = path
    return found


def imports(name, modules):
    """Yield the modules that one imports anywhere, even in a function or only for its types."""
    package = name if modules[name].name == "__init__.py" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(modules[name].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield f"{home}.{alias.name}" if f"{home}.{alias.name}" in modules else home


def import_circle(package):
    modules = sources(package)
    graph = {name: set(imports(name, modules)) & modules.keys() for name in modules}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def test_no_files_import_each_other_in_a_circle():
    assert import_circle(PACKAGE) == []


@pytest.mark.parametrize(
    "way_back", ["if TYPE_CHECKING:\n    from ring.a import x", "def f():\n    from . import a"]
)
def test_a_hidden_circle_would_be_found(way_back, tmp_path):
    (ring := tmp_path / "ring").mkdir()
    (ring / "a.py").write_text("import ring.b")
    (ring / "b.py").write_text(way_back)
    assert set(import_circle(ring)) == {"ring.a", "ring.b"}


def public_definitions(body):
    kinds = ast.FunctionDef | ast.ClassDef
    return [node for node in body if isinstance(node, kinds) and not node.name.startswith("_")]


def undocumented(name, path):
    """Yield what has no docstring. A method may have that of the method which it overrides."""
    tree = ast.parse(path.read_bytes())
    if not ast.get_docstring(tree):
        yield name
    for node in public_definitions(tree.body):
        # Of several overloads, one has the docstring.
        namesakes = [other for other in public_definitions(tree.body) if other.name == node.name]
        if not any(map(ast.get_docstring, namesakes)):
            yield f"{name}.{node.name}"
        if isinstance(node, ast.ClassDef):
            ancestors = getattr(importlib.import_module(name), node.name).__mro__
            for method in public_definitions(node.body):
                versions = [
                    vars(kind)[method.name] for kind in ancestors if method.name in vars(kind)
                ]
                if not any(version.__doc__ for version in versions):
                    yield f"{name}.{node.name}.{method.name}"


def test_everything_public_has_a_docstring():
    modules = sources(PACKAGE)
    del modules["gibbsym.__main__"]
    assert [found for name in modules for found in undocumented(name, modules[name])] == []


def test_every_top_level_name_has_an_example():
    """`test_docs.py` runs them. An error needs none, and a module needs one somewhere."""

    def has_example(value):
        if inspect.ismodule(value):
            return ">>>" in inspect.getsource(value)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        return is_error or ">>>" in (value.__doc__ or "")

    assert [name for name in gs.__all__ if not has_example(getattr(gs, name))] == []


def test_no_two_classes_share_a_name():
    classes = Counter(
        node.name
        for path in sources(PACKAGE).values()
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    assert len(classes) > 100
    assert [name for name, count in classes.items() if count > 1] == []
