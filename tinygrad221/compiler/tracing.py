"""Recording a function's graph, and making sure that every later call would make the same one.

1. A first run shows which code is used, and lets it set up whatever it sets up once.
2. A second run shows what the function changes.
3. If it changes anything or reads a clock, a third runs with those things hidden. A log or a timing
   is not missed, but state is. If that run changes nothing else, no later call can differ from it.
"""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from tinygrad221.compiler.alarms import may_raise
from tinygrad221.compiler.arguments import is_number, with_nodes
from tinygrad221.compiler.bytecode import mentions_in
from tinygrad221.compiler.captures import Captures
from tinygrad221.compiler.holders import MISSING, Attribute, Location
from tinygrad221.compiler.observing import Observer
from tinygrad221.compiler.stand_ins import Needed, StandIn, hiding
from tinygrad221.compiler.tapes import Tape, needed
from tinygrad221.compiler.type_tests import asks_for_types, require_blindness_to_types
from tinygrad221.derivatives.trees import Tree, flatten, map_parts
from tinygrad221.engine import Value
from tinygrad221.nn import MLP
from tinygrad221.recording import graph

_MOST_RUNS = 4  # for a function to settle into running the same code
_one_at_a_time = threading.RLock()  # since each trace hides things that another may need


class Run(NamedTuple):
    inputs: list[Value]
    result: Tree
    observer: Observer
    changed_arguments: bool

    @property
    def outputs(self) -> list[Value]:
        return [x for x in flatten(self.result) if isinstance(x, Value)]

    def unused_risks(self, given: set[Value]) -> list[Value]:
        """Nodes that could raise an error though no output needs them, as log(x) under `grad`."""
        risks = [x for x in self.observer.made.values() if may_raise(x) and graph.inputs(x)]
        used = set(needed(self.outputs, given) if risks else ())
        unused = [x for x in risks if x not in used and x not in given]
        return list({_work_of(node): node for node in unused}.values())

    def likeness(self, given: set[Value]) -> object:
        """Equal for two runs that computed the same thing."""
        outline = map_parts(lambda part: getattr(part, "shape", None), self.result)
        others = [x for x in flatten(self.result) if not isinstance(x, Value)]
        plain = [repr(x) if is_number(x) or isinstance(x, str | int) else type(x) for x in others]
        return repr(outline), plain, Tape(self.outputs, self.inputs, given).likeness()


def _work_of(node: Value) -> object:
    """The same for the copies of a node that each sweep of `hessian` makes."""
    operands = (id(x) if isinstance(x, Value) else repr(x) for x in graph.operands(node))
    return node._operation.rule, *operands


class Trace(NamedTuple):
    """A run that stands for all others, for as long as `captures` is unchanged."""

    run: Run
    captures: Captures
    asks_for_types: bool  # then it stands only for arguments of the types that were tried
    risks: Sequence[Value] = ()  # the run's `unused_risks`
    callees: Callable[[], set[object]] | None = None  # if it needed no special care


def trace(
    f: Callable[..., Tree],
    arguments: Sequence[Tree],
    roots: Sequence[object],
    examples: Iterable[Sequence[Tree]] = (),
    moving: Iterable[tuple[Location, Any]] = (),
) -> Trace:
    """Run `f`, which leads only to `roots`, on nodes in place of the numbers in `arguments`.

    `examples` are arguments as plain Python would get them. The places in `moving`, each with
    what it holds, will change while the machine code runs.
    """
    with _one_at_a_time:
        if (
            type(getattr(f, "__wrapped__", f)) is MLP
            and (captures := Captures(roots)).is_plain_network()
        ):
            nodes, inputs = with_nodes(arguments)  # there is nothing to find, so save the search
            return Trace(Run(inputs, f(*nodes), Observer(), False), captures, asks_for_types=False)
        runs = [_run(f, arguments)]
        while len(runs) < 2 or not runs[-1].observer.ran_the_same_code(runs[-2].observer):
            if len(runs) == _MOST_RUNS:
                _refuse_state([])
            code, names = runs[-1].observer.code, runs[-1].observer.attributes()
            captures = Captures(roots, code, names)
            runs.append(_run(f, arguments))
        _require_a_whole_graph(runs[-1])
        changes, altered = captures.changes()
        hidden = [
            *((change.place, change.now) for change in changes if change.now is not MISSING),
            *captures.places_of([*altered, *captures.unwatchable]),
            *_clocks(runs[-1].observer),
            *((place, part) for place, part in moving if captures.watches(place.holder)),
        ]
        with hiding(hidden):
            if hidden or altered:
                captures = Captures(roots, code, names)
                runs.append(_run_without(hidden, f, arguments, captures))
            if runs[-1].observer.clocks or not _are_alike(runs, captures.values):
                _refuse_state(hidden)
            observer = runs[-1].observer
            if any(run.observer.looked_up_a_text() for run in runs):
                raise TypeError(
                    "This code puts a number into a text, and compares texts or looks them up. "
                    "That may be branching, which is not possible under jit. Make the text within "
                    "the call of print, write or a logger, or keep the number itself."
                )
            require_blindness_to_types(f, arguments, examples, captures.values, observer)
        asks, risks = asks_for_types(observer), runs[-1].unused_risks(captures.values)
        is_simple = not (hidden or altered or asks or risks or observer.copies)
        callees = functools.cache(lambda: _glance(f, arguments)[1]) if is_simple else None
        return Trace(runs[-1], captures, asks, risks, callees)


def trace_like(model: Trace, f: Callable[..., Tree], arguments: Sequence[Tree]) -> Trace | None:
    """`trace` for another shape, in one quick run, if that calls and changes nothing new."""
    with _one_at_a_time:
        if not (model.callees and (usual := model.callees())):
            return None
        run, callees = _glance(f, arguments)
        is_alike = callees and callees <= usual and not run.observer.outside
        return model._replace(run=run) if is_alike and model.captures.unchanged() else None


def _glance(f: Callable[..., Tree], arguments: Sequence[Tree]) -> tuple[Run, set[object]]:
    nodes, inputs = with_nodes(arguments)
    observer = Observer()
    with observer.glancing(inputs) as callees:
        result = f(*nodes)
    return Run(inputs, result, observer, False), callees


def _run(f: Callable[..., Tree], arguments: Sequence[Tree]) -> Run:
    nodes, inputs = with_nodes(arguments)
    observer, before = Observer(), flatten(nodes)
    with observer.observing(inputs):
        result = f(*nodes)
    return Run(inputs, result, observer, list(map(id, flatten(nodes))) != list(map(id, before)))


def _run_without(
    hidden: Sequence[tuple[Location, Any]],
    f: Callable[..., Tree],
    arguments: Sequence[Tree],
    captures: Captures,
) -> Run:
    """A run that may change nothing but the hidden places."""
    try:
        run = _run(f, arguments)
    except (Needed, Exception):  # it ran well before, so the stand-ins are to blame
        run = None
    changes, altered = captures.changes()
    leaks = [change for change in changes if type(change.before) is not StandIn]
    for leak in leaks:
        if leak.before is not MISSING:
            leak.place.put(leak.before)
    if run is None or leaks or altered:
        _refuse_state(hidden)
    return run


def _are_alike(runs: Sequence[Run], given: set[Value]) -> bool:
    try:
        first, *others = (run.likeness(given) for run in runs)
    except Needed:  # a stand-in became part of the graph
        return False
    return all(other == first for other in others)


def _clocks(observer: Observer) -> Iterator[tuple[Location, Any]]:
    """The user's own names for them. Other threads need the real ones."""
    for code, scope in observer.code if observer.clocks else ():
        for name in mentions_in(code).variables:
            if any(scope.get(name, MISSING) is clock for clock in observer.clocks):
                yield Location(scope, name), scope[name]


def _require_a_whole_graph(run: Run) -> None:
    observer = run.observer
    if observer.outside:
        raise TypeError(
            f"This code {observer.outside}, and compiled it would keep one result for ever. "
            "Do that outside, and pass the numbers in as arguments, or as columns of X. "
            "For dropout in fit, use nn.dropout."
        )
    if observer.met_error:
        raise TypeError(
            "This code catches an error that a Value raised. That is branching, which is not "
            "possible under jit. Use a.max(b) or a.min(b) to keep the number in range."
        )
    if observer.copies and not set(observer.copies).isdisjoint(graph.nodes(*run.outputs)):
        raise TypeError(
            "This code computes with a copy of a Value, and compiled it would keep the copy's "
            "first number for ever. Copy only the container, as list(p) or dict(p) does."
        )


def _refuse_state(hidden: Sequence[tuple[Location, Any]]) -> NoReturn:
    names = dict.fromkeys(_describe(place, part) for place, part in hidden)
    suspects = (
        f" What changes, or cannot be watched: {', '.join(list(names)[:5])}." if names else ""
    )
    raise TypeError(
        "This code depends on state, a clock or a random number, and compiled it would repeat "
        f"one call for ever.{suspects} Pass such numbers in as arguments or as columns of X, "
        "and return the new state. Or run it in a loop of your own, uncompiled."
    )


def _describe(place: Location, part: Any) -> str:
    name = place.key.name if isinstance(place.key, Attribute) else place.key
    if name == "cell_contents":
        return f"a variable that holds a {type(part).__name__}"
    return f"`{name}`" if isinstance(name, str) else f"an item of a {type(place.holder).__name__}"
