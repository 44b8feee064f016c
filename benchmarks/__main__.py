"""`python -m benchmarks [part ...]` runs the named parts, or all of them."""

import argparse
import importlib

from benchmarks.timing import machine

PARTS = (
    "eager",
    "teaching",
    "marking",
    "arrays",
    "classes",
    "training",
    "sequences",
    "startup",
    "interfaces",
    "pictures",
    "workbench",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(PARTS))
parts = parser.parse_args().parts or PARTS
if unknown := set(parts) - set(PARTS):
    parser.error(f"no part named {', '.join(sorted(unknown))}: choose from {', '.join(PARTS)}")

print(machine())
for part in parts:
    print(f"\n{part}", flush=True)
    importlib.import_module(f"benchmarks.{part}").run()
