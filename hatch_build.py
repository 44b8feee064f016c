"""Asks for pygraphviz on a Linux that it has a wheel for. No marker can tell Alpine from Debian."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging import tags

WHEELS = {"manylinux_2_28_x86_64", "manylinux_2_28_aarch64"}


class BundledGraphviz(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if WHEELS.intersection(tags.platform_tags()):
            build_data["dependencies"].append("pygraphviz>=2.0.4; sys_platform == 'linux'")
