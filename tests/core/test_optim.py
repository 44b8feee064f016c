import copy
import subprocess
import sys

import numpy as np
import pytest

from tinygrad221 import SGD, Adam, Value


def descend(optimizer, steps):
    """On x², whose gradient is 2x."""
    (x,), path = optimizer.parameters, []
    for _ in range(steps):
        optimizer.zero_grad()
        (x**2).backward()
        optimizer.step()
        path.append(x.data)
    return path


def test_sgd():
    assert descend(SGD([Value(1.0)], lr=0.1), 3) == pytest.approx([0.8, 0.64, 0.512])


def test_momentum():
    # velocities: 2, 0.5 × 2 + 1.6 = 2.6, 0.5 × 2.6 + 1.08 = 2.38
    path = descend(SGD([Value(1.0)], lr=0.1, momentum=0.5), 3)
    assert path == pytest.approx([0.8, 0.54, 0.302])


def test_adam():
    mean, mean_square = (0.9 * 0.1 * 2 + 0.1 * 1.8) / 0.19, (0.999 * 0.004 + 0.00324) / 0.001999
    path = descend(Adam([Value(1.0)], lr=0.1), 2)
    assert path == pytest.approx([0.9, 0.9 - 0.1 * mean / mean_square**0.5])


def test_a_parameter_listed_twice_moves_once():
    x = Value(1.0)
    assert descend(SGD(iter([x, x]), lr=0.1), 1) == [0.8]


def test_a_copy_carries_on_alike():
    optimizer = Adam([Value(1.0)], lr=0.1)
    descend(optimizer, 3)
    assert descend(copy.deepcopy(optimizer), 2) == descend(optimizer, 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SGD([], 0.1), "no parameters"),
        (lambda: SGD([1.0], 0.1), "are Values"),
        (lambda: SGD([Value(1)], -0.1), "lr must"),
        (lambda: SGD([Value(1)], float("nan")), "lr must"),
        (lambda: SGD([Value(1)], 0.1, momentum=-1), "momentum must"),
        (lambda: Adam([Value(1)], 0.1, betas=(0.9, 1)), r"betas\[1\] must"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_without_the_extra_optimisers_work_and_the_rest_name_it():
    script = """
import sys
sys.modules.update(numpy=None, llvmlite=None)
from tinygrad221 import SGD, Value, fit, jit
from tinygrad221.cli import main
optimizer = SGD([Value(1.0)], 0.1)
optimizer.step()
for attempt in lambda: jit(abs), lambda: fit(abs, [1], [1], loss="", optimizer=optimizer, epochs=1):
    try:
        attempt()
    except ImportError as error:
        print(error, file=sys.stderr)
sys.exit(main(["train", "xor"]))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("the extra [train]")) == (2, 3)


def test_a_scheduled_float32_rate_costs_no_digits():
    w = Value(0.1)
    optimizer = SGD([w], lr=1)
    optimizer.lr, w.grad = np.float32(0.5), 0.1
    optimizer.step()
    assert w.data == 0.05
