"""Optimisers that follow PyTorch's, step for step.

Like a derivative rule, `update` uses only arithmetic and `maths`, so `fit` compiles it as it is.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

from tinygrad221 import maths
from tinygrad221.engine import Value
from tinygrad221.maths import Number, as_number


class Optimizer(ABC):
    """Moves each parameter against its gradient. `lr` may be changed between steps."""

    def __init__(self, parameters: Iterable[Value], lr: float, remembers: int) -> None:
        self.parameters = list(dict.fromkeys(parameters))  # a shared parameter moves only once
        if not self.parameters:
            raise ValueError("The optimiser got no parameters.")
        if not all(isinstance(parameter, Value) for parameter in self.parameters):
            raise TypeError("An optimiser's parameters are Values: pass model.parameters().")
        self.lr: float = _within("lr", lr, math.inf)
        self.steps = 0
        self.state: list[list[Number]] = [[0] * remembers for _ in self.parameters]

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = 0

    def step(self) -> None:
        self.lr = _within("lr", self.lr, math.inf)  # a schedule may have changed it
        self.steps += 1
        rates = self.rates(self.steps)
        for parameter, state in zip(self.parameters, self.state, strict=True):
            change, *state[:] = self.update(rates, parameter.grad, *state)
            parameter.data += change

    def rates(self, step: Number) -> tuple[Number, ...]:
        """What all parameters share in this step, which counts from 1."""
        return (self.lr,)

    @abstractmethod
    def update(self, rates: tuple[Number, ...], grad: Number, *state: Number) -> tuple[Number, ...]:
        """The change in one parameter, then what to remember about it."""


class SGD(Optimizer):
    """Gradient descent. With momentum, the step follows a decaying sum of past gradients."""

    def __init__(self, parameters: Iterable[Value], lr: float, momentum: float = 0) -> None:
        super().__init__(parameters, lr, remembers=0)
        self.momentum = momentum

    @property
    def momentum(self) -> float:
        return self._momentum

    @momentum.setter
    def momentum(self, momentum: float) -> None:
        self._momentum: float = _within("momentum", momentum, math.inf)
        if momentum:  # from now on there is a velocity to remember
            self.state = [state or [0] for state in self.state]

    def update(self, rates: tuple[Number, ...], grad: Number, *state: Number) -> tuple[Number, ...]:
        (lr,) = rates
        if not self.momentum:
            return (-lr * grad, *state)
        velocity = self.momentum * state[0] + grad
        return -lr * velocity, velocity


class Adam(Optimizer):
    """Steps along the gradient's running mean, divided by its running root mean square."""

    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        self.betas = _within("betas[0]", betas[0], 1), _within("betas[1]", betas[1], 1)
        self.eps = _within("eps", eps, math.inf)
        super().__init__(parameters, lr, remembers=2)

    def rates(self, step: Number) -> tuple[Number, ...]:
        """Both means start at 0, so early on they are too small by a factor of 1 - beta**step."""
        first, second = (1 - beta**step for beta in self.betas)
        return self.lr / first, 1 / maths.sqrt(second)

    def update(self, rates: tuple[Number, ...], grad: Number, *state: Number) -> tuple[Number, ...]:
        (step_size, correction), (mean, mean_square) = rates, state
        mean = mean + (1 - self.betas[0]) * (grad - mean)
        mean_square = self.betas[1] * mean_square + (1 - self.betas[1]) * grad * grad
        change = -step_size * mean / (maths.sqrt(mean_square) * correction + self.eps)
        return change, mean, mean_square


def _within(name: str, number: float, limit: float) -> Number:
    if not 0 <= number < limit:
        raise ValueError(f"{name} must be at least 0 and below {limit}, not {number}.")
    return as_number(number)  # NumPy's float32 would cost digits
