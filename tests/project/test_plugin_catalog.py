"""What Hermes' plugin catalog asks of a listed plugin, as far as the files show it."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from ruamel.yaml import YAML

import memflow

ROOT = Path(__file__).parents[2]


def test_the_manifest_and_the_catalog_entry_describe_this_release():
    manifest, entry = (YAML(typ="safe").load(ROOT / name) for name in ("plugin.yaml", "catalog/memflow.yaml"))
    assert manifest["version"] == entry["version"] == memflow.__version__
    assert (manifest["name"], manifest["requires_hermes"]) == (entry["name"], entry["requires_hermes"])
    assert all("background worker" in found["description"] for found in (manifest, entry))


def test_every_dependency_has_an_upper_bound_that_admits_its_pin():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = dict(line.split("==") for line in (ROOT / ".ci/constraints.txt").read_text().splitlines())
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for required in map(Requirement, group):
            assert any(bound.operator == "<" for bound in required.specifier), required
            pin = pins.get(required.name.replace(".", "-"))
            assert pin is None or pin in required.specifier, required
