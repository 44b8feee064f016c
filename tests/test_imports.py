import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import tinygrad221

PACKAGE = Path(tinygrad221.__file__).parent
# From the bottom up. A part may import those before it, and those on its own line.
LAYERS = [
    {"errors"},
    {"conventions"},
    {"maths"},
    {"rules"},
    {"engine"},
    {"recording"},
    {"losses"},
    {"optim"},
    {"nn"},
    {"text"},
    {"textbook"},
    {"documents"},
    {"derivatives"},
    {"workings"},
    {"display"},
    {"solving"},
    {"marking"},
    {"workbench"},
    {"compiler"},
    {"training"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """The modules of the package that this one imports, at any depth of its code."""
    found = set()
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tinygrad221"):
            for name in node.names:
                inner = f"{node.module}.{name.name}".partition(".")[2]
                found.add(inner if inner in MODULES else inner.rpartition(".")[0] or "__init__")
        elif isinstance(node, ast.Import):
            ours = (x.name for x in node.names if x.name.partition(".")[0] == "tinygrad221")
            found.update(name.partition(".")[2] or "__init__" for name in ours)
    return found


def parts_imported_by(part):
    inside = (module for module in MODULES if module.partition(".")[0] == part)
    return {x.partition(".")[0] for module in inside for x in imports(module)} - {part}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_imports_point_down():
    assert {module.partition(".")[0] for module in MODULES} == set().union(*LAYERS)
    for level, layer in enumerate(LAYERS):
        for part in layer:
            assert parts_imported_by(part) <= set().union(*LAYERS[: level + 1]), part


def test_no_import_cycle_even_among_lazy_imports():
    graphlib.TopologicalSorter({module: imports(module) for module in MODULES}).prepare()


def test_the_engine_knows_nothing_of_what_stands_on_it():
    assert imports("engine") == {"maths", "rules"}


def test_the_textbook_shares_nothing_with_the_engine():
    assert parts_imported_by("textbook") == {"conventions", "errors", "text"}
    assert parts_imported_by("text") | parts_imported_by("conventions") == {"errors"}


def test_the_engine_needs_only_the_standard_library():
    run = python(
        "import sys; before = set(sys.modules)\n"
        "from tinygrad221 import Value, MLP, grad, SGD\n"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert run.stdout.split() == ["tinygrad221"]


@pytest.mark.parametrize("name", tinygrad221.__all__)
def test_no_module_shadows_a_public_name(name):
    assert callable(getattr(tinygrad221, name))
    assert name not in MODULES


def test_every_public_name_imports_without_the_extras():
    extras = "sympy=None, numpy=None, llvmlite=None, pydantic=None, safetensors=None"
    assert not python(f"import sys; sys.modules.update({extras}); from tinygrad221 import *").stderr


def test_a_missing_extra_is_named():
    run = python(
        "import sys; sys.modules['sympy'] = None\n"
        "from tinygrad221.cli import main; sys.exit(main(['prove']))"
    )
    assert run.returncode == 2
    assert "[symbolic]" in run.stderr


def test_a_browser_needs_no_native_package():
    run = python(
        "import sys; sys.modules.update(math_core=None, pygraphviz=None, numpy=None)\n"
        "from tinygrad221 import check, draw, solve\n"
        "from tinygrad221.display.pages import markup\n"
        "from tinygrad221.text.tables import parse_table\n"
        "print(markup.math(markup.derivative('L', markup.literal('a<b'))))"
    )
    assert "<mfrac>" in run.stdout and "<mtext>a&lt;b</mtext>" in run.stdout
