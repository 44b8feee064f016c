import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tinygrad221

PACKAGE = Path(tinygrad221.__file__).parent
# From the bottom up. A module may import those before it, and its own package.
ORDER = """
    errors files numerals conventions tables
    symbols maths arrays trees rules graph copying subclasses engine
    losses nn sweeps faults transforms primitives optim
    formulas problems witness autodiff agreement workings views differences comparison
    pictures pages solutions drawing marking exercises proofs compiler training cli __main__
""".split()  # noqa: SIM905


def imports(part):
    """The parts of the package that this one imports, at any depth of its code."""
    found = set()
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        tree = ast.parse(path.read_text(encoding="utf-8"))
        tree.body = [
            x for x in tree.body if "TYPE_CHECKING" not in ast.dump(getattr(x, "test", ast.Pass()))
        ]
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tinygrad221"):
                found |= {f"{node.module}.{name.name}".split(".")[1] for name in node.names}
    return found - {part}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_imports_point_down():
    parts = {
        path.stem
        for path in PACKAGE.iterdir()
        if path.stem not in ("__init__", "__pycache__", "py")
    }
    assert parts == set(ORDER)
    upward = {part: imports(part) - set(ORDER[:k]) for k, part in enumerate(ORDER)}
    assert {part: names for part, names in upward.items() if names} == {}


def test_the_witness_shares_nothing_with_the_engine():
    reached, waiting = set(), ["witness"]
    while waiting:
        waiting += imports(part := waiting.pop()) - reached
        reached.add(part)
    assert reached == {
        "witness",
        "problems",
        "formulas",
        "conventions",
        "numerals",
        "files",
        "errors",
    }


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
    assert name not in ORDER


def test_a_missing_extra_is_named():
    run = python(
        "import sys; sys.modules['sympy'] = None\n"
        "from tinygrad221.cli import main; sys.exit(main(['prove']))"
    )
    assert run.returncode == 2
    assert "[symbolic]" in run.stderr
