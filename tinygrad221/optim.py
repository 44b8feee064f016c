"""Optimisers that follow PyTorch's, step for step, where every parameter has a gradient.

Here one that `backward` did not reach has the gradient 0, and is stepped like the others.

Like a derivative rule, `update` uses only arithmetic and `maths`, so `fit` compiles it as it is.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

from tinygrad221 import maths
from tinygrad221.engine import Value, zero_grad
from tinygrad221.errors import InputError
from tinygrad221.maths import Number, as_number, is_finite


class NotFiniteError(InputError, FloatingPointError):
    """A step that would have written inf or NaN. Nothing was changed."""


class Optimizer(ABC):
    """Moves each parameter against its gradient. `lr` may be changed between steps."""

    def __init__(
        self, parameters: Iterable[Value], lr: float, remembers: int, weight_decay: float = 0
    ) -> None:
        self.parameters = list(dict.fromkeys(parameters))  # a shared parameter moves only once
        if not self.parameters:
            raise ValueError("The optimiser got no parameters.")
        if not all(isinstance(parameter, Value) for parameter in self.parameters):
            raise TypeError("An optimiser's parameters are Values: pass model.parameters().")
        self.lr: float = _within("lr", lr, math.inf)
        self.weight_decay: float = _within("weight_decay", weight_decay, math.inf)
        self.steps = 0
        self.state: list[list[Number]] = [[0] * remembers for _ in self.parameters]

    def zero_grad(self) -> None:
        zero_grad(self.parameters)

    def step(self) -> None:
        """Move every parameter or, if any would stop being finite, raise and move none."""
        self.lr = _within("lr", self.lr, math.inf)  # a schedule may have changed it
        rates, parameters = self.rates(self.steps + 1), self.parameters
        grads = [self.decayed(p.grad, p._number) for p in parameters]
        pairs = zip(grads, self.state, strict=True)
        updates = [self.update(rates, grad, *state) for grad, state in pairs]
        moved = [p._number + update[0] for p, update in zip(parameters, updates, strict=True)]
        if not is_finite(sum(map(sum, updates), sum(moved))):  # one quick look at them all
            for parameter, update, number in zip(parameters, updates, moved, strict=True):
                if not all(map(is_finite, [*update, number if update[0] else 0])):
                    raise self._refusal(parameter)
        self.steps += 1
        for parameter, number in zip(parameters, moved, strict=True):
            parameter.data = number
        if len(updates[0]) > 1:  # there is something to remember
            self.state = [[*update[1:]] for update in updates]

    def _refusal(self, parameter: Value) -> Exception:
        name = parameter.label or f"parameter {self.parameters.index(parameter)}"
        if is_finite(parameter.grad) and is_finite(parameter.data):
            cause = f"the step for {name} overflows, with a gradient of {parameter.grad}"
            advice = "Try a smaller learning rate."
        else:
            cause = f"{name} = {parameter.data} has the gradient {parameter.grad}"
            advice = "first_non_finite(loss) names the node where that began."
        return NotFiniteError(f"No parameter was moved, because {cause}. {advice}")

    def decayed(self, grad: Number, weight: Number) -> Number:
        """The gradient, with that of the penalty weight_decay / 2 × weight² added."""
        return grad + self.weight_decay * weight if self.weight_decay else grad

    def rates(self, step: Number) -> tuple[Number, ...]:
        """What all parameters share in this step, which counts from 1."""
        return (self.lr,)

    @abstractmethod
    def update(self, rates: tuple[Number, ...], grad: Number, *state: Number) -> tuple[Number, ...]:
        """The change in one parameter, then what to remember about it."""


class SGD(Optimizer):
    """Gradient descent. With momentum, the step follows a decaying sum of past gradients."""

    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float,
        momentum: float = 0,
        *,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(parameters, lr, remembers=0, weight_decay=weight_decay)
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
        weight_decay: float = 0,
    ) -> None:
        self.betas = _within("betas[0]", betas[0], 1), _within("betas[1]", betas[1], 1)
        self.eps = _within("eps", eps, math.inf)
        super().__init__(parameters, lr, remembers=2, weight_decay=weight_decay)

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


def clip_gradients(parameters: Iterable[Value], limit: float) -> float:
    """Scale the gradients down, all alike, to a norm of at most `limit`. Gives the norm before."""
    if not limit > 0:
        raise ValueError(f"The limit must be above 0, not {limit}.")
    parameters = list(dict.fromkeys(parameters))
    norm = math.hypot(*(parameter.grad for parameter in parameters))
    if math.isfinite(norm):  # or else `step` will name the gradient that is not
        factor = shrinking(norm, limit)
        for parameter in parameters:
            parameter.grad *= factor
    return norm


def shrinking(norm: Number, limit: Number) -> Number:
    return maths.if_at_most(norm, limit, 1, limit / maths.maximum(norm, limit))


def _within(name: str, number: float, limit: float) -> Number:
    if not 0 <= number < limit:
        raise ValueError(f"{name} must be at least 0 and below {limit}, not {number}.")
    return as_number(number)  # NumPy's float32 would cost digits
