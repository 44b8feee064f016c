import random

import pytest
from hypothesis import HealthCheck, settings

from tinygrad221.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def command(capsys):
    """Runs the command line, and gives its exit status, standard output and standard error."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def seeded():
    """A new network and an exercise without --seed draw from it, and must do so alike each run."""
    random.seed(0)
