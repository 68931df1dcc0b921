"""Imports run one way, functions have descriptive names, and the base install needs no training framework."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE_ORDER = (
    *("core", "io", "rendering", "data", "runtime", "live", "studio", "web", "benchmark"),
    *("ops", "models", "training", "evaluation", "mobile_export", "cli"),
)
"""A package imports only those before it. Those before `ops` import no training framework."""
FRAMEWORKS = {"keras", "tensorflow", "jax"}
MAX_ONE_WORD_NAME_FRACTION = 0.15


def parse_modules(directory):
    return {path: ast.parse(path.read_bytes()) for path in directory.rglob("*.py")}


def list_imports(path, nodes):
    """Yield the full name of each import among `nodes`, as a list of components."""
    package = path.relative_to(ROOT).parent.parts
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) - node.level + 1] if node.level else ()
            yield from ([*parents, *(node.module.split(".") if node.module else ()), a.name] for a in node.names)


@pytest.mark.parametrize("package", PACKAGE_ORDER)
def test_imports_run_one_way(package):
    modules = parse_modules(ROOT / package if package == "mobile_export" else ROOT / "tf_shadowgan" / package)
    rank = PACKAGE_ORDER.index(package)
    forbidden_names = {
        name if name == "mobile_export" else f"tf_shadowgan.{name}" for name in PACKAGE_ORDER[rank + 1 :]
    }
    if rank < PACKAGE_ORDER.index("ops"):
        forbidden_names |= FRAMEWORKS
    violations = [
        (path.name, ".".join(components))
        for path, module in modules.items()
        for components in list_imports(path, ast.walk(module))
        if {components[0], ".".join(components[:2])} & forbidden_names
    ]
    assert modules and violations == []


def test_every_package_has_a_rank():
    packages = {path.parent.name for path in ROOT.glob("tf_shadowgan/*/__init__.py")}
    assert packages == set(PACKAGE_ORDER) - {"mobile_export"}


def test_cli_imports_mobile_export_lazily():
    for path, module in parse_modules(ROOT / "tf_shadowgan" / "cli").items():
        assert "mobile_export" not in {components[0] for components in list_imports(path, module.body)}, path


@pytest.mark.parametrize("directory", ["tf_shadowgan", "mobile_export", "scripts"])
def test_few_functions_have_one_word_names(directory):
    names = [
        node.name
        for module in parse_modules(ROOT / directory).values()
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and not node.name.endswith("__")
        and not any(ast.unparse(decorator).endswith("property") for decorator in node.decorator_list)
    ]
    one_word_names = [name for name in names if "_" not in name.strip("_")]
    assert len(one_word_names) < MAX_ONE_WORD_NAME_FRACTION * len(names), sorted(set(one_word_names))


def test_wheel_runs_outside_the_checkout_without_the_training_extra(tmp_path):
    def run_python(*arguments):
        return subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)

    build = run_python("-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    assert build.returncode == 0, build.stderr
    assert run_python("-m", "zipfile", "--extract", next(tmp_path.glob("dist/*.whl")), ".").returncode == 0
    for name in FRAMEWORKS:
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    assert run_python("-c", "import tf_shadowgan; print(tf_shadowgan.__file__)").stdout.startswith(str(tmp_path))
    assert {path.name for path in tmp_path.glob("tf_shadowgan/weights/*")} == {
        "mobile.npz",
        "mobile.tflite",
        "photo_head.npz",
        "softness.npz",
    }
    for pattern in ("tf_shadowgan/shaders/*", "web_demo/package*", "web_demo/public/**", "web_demo/src/**"):
        assert len(list(tmp_path.glob(pattern))) == len(list(ROOT.glob(pattern))) > 0, pattern

    demo = run_python("-m", "tf_shadowgan", "demo", "-o", "out")
    assert (demo.returncode, demo.stderr, len(list(tmp_path.glob("out/*.png")))) == (0, "", 3)
    assert run_python("-m", "tf_shadowgan", "synth", "-o", "set", "--count", "1", "--size", "32,32").returncode == 0
    train = run_python("-m", "tf_shadowgan", "train", "set", "-o", "run")
    assert train.returncode == 2 and train.stderr.count("\n") == 1 and "[train]" in train.stderr
