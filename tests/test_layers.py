"""Imports run one way, even those inside functions or made only for types."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import ivrules

ROOT = Path(ivrules.__file__).parent
LAYERS = (
    "errors options process parallel tables learners means nuisance comparisons scores allocation inference "
    "policy results report analysis given rule study fitting applying simulation cli __main__"
)


def imports():
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.rglob("*.py")
    }
    del modules["__init__"]  # the public names, imported on first use
    graph = {module: set() for module in modules}
    for module, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("ivrules."):
                source = node.module.removeprefix("ivrules.")
                graph[module] |= {
                    name if (name := f"{source}.{each.name}") in modules else source for each in node.names
                }
    return graph


def test_each_layer_imports_only_from_those_before_it():
    def layer(module):
        return LAYERS.split().index(module.split(".")[0])

    assert [
        (one, other) for one, others in imports().items() for other in others if layer(other) > layer(one)
    ] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 100
