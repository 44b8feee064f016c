"""`net.save` and `MLP.load`: a model file, for a network that has no table around it."""

import math

from tinygrad221.errors import InputError
from tinygrad221.nn import MLP, is_as_described
from tinygrad221.text.files import PathLike
from tinygrad221.training.models import MAX_PARAMETERS, Column, Model


def save_network(net: MLP, path: PathLike) -> None:
    """Its columns are called x1, x2, … and y, and its classes 0, 1, …"""
    _require_a_plain_network(net)
    if net.parameter_count() > MAX_PARAMETERS:
        raise InputError(f"A model file holds at most {MAX_PARAMETERS:,} weights.")
    if not all(math.isfinite(p.data) for p in net.parameters()):
        raise InputError("This network is not saved, since some of its weights are not finite.")
    first, last = net.layers[0].neurons[0], net.layers[-1]
    inputs = [Column(name=f"x{k + 1}") for k in range(len(first.w))]
    classes = len(last.neurons) if last.activation == "softmax" else 0
    Model(net, inputs, Column(name="y"), [str(k) for k in range(classes)]).save(path)


def _require_a_plain_network(net: MLP) -> None:
    if type(net).__call__ is MLP.__call__ and all(map(is_as_described, net.layers)):
        *hidden, last = ({n.activation for n in layer.neurons} for layer in net.layers)
        slopes = {neuron.slope for layer in net.layers for neuron in layer.neurons}
        if len(set().union(*hidden)) <= len(last) == len(slopes) == 1:
            return
    raise InputError(
        "A model file holds plain layers, with one activation for the hidden ones and one for the "
        "last. For another model, keep [p.data for p in model.parameters()]."
    )


def load_network(path: PathLike) -> MLP:
    """The scaling that `train` put around the network is moved into its first and last layer."""
    model = Model.load(path)
    net, target = model.net, model.target
    for neuron in net.layers[0].neurons:
        assert neuron.b is not None
        for w, column in zip(neuron.w, model.inputs, strict=True):
            w.data /= column.scale
            neuron.b.data -= w.data * column.mean
    if (target.mean, target.scale) != (0, 1) and net.layers[-1].activation != "linear":
        raise InputError(f"{path} scales a curved output, as no MLP can. Use Model.load.")
    for neuron in net.layers[-1].neurons:
        assert neuron.b is not None
        for parameter in neuron.parameters():
            parameter.data *= target.scale
        neuron.b.data += target.mean
    return net
