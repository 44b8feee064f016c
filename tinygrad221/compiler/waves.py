"""The order of work: waves of steps that do the same, and need nothing from each other."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain

from tinygrad221 import rules
from tinygrad221.compiler.circuits import Circuit, Step


def waves(circuit: Circuit) -> Iterator[list[int]]:
    """All steps, in order. The most urgent goes first, with every step like it that is ready.

    The others wait, and gather: a recurrent network's softmaxes are all done at the end.
    """
    steps = circuit.steps
    sources = [{x for x in chain(*step.operands) if x >= 0 and steps[x].rule} for step in steps]
    users: list[list[int]] = [[] for _ in steps]
    heights = [0] * len(steps)  # the most steps that lie between each and an output
    for k in reversed(range(len(steps))):
        heights[k] = 1 + max(map(heights.__getitem__, users[k]), default=0)
        for source in sources[k]:
            users[source].append(k)
    unmet = list(map(len, sources))
    ready: dict[Hashable, list[int]] = defaultdict(list)
    urgent: list[tuple[int, int, list[int]]] = []

    def release(k: int) -> None:
        wave = ready[_kind(steps[k], circuit)]
        if not wave or heights[k] > heights[wave[0]]:
            heapq.heappush(urgent, (-heights[k], k, wave))
            wave.insert(0, k)
        else:
            wave.append(k)

    for k, step in enumerate(steps):
        if step.rule and not unmet[k]:
            release(k)
    while urgent:
        if wave := heapq.heappop(urgent)[2]:
            del ready[_kind(steps[wave[0]], circuit)]
            taken = sorted(wave)
            wave.clear()
            yield taken
            for user in chain.from_iterable(map(users.__getitem__, taken)):
                unmet[user] -= 1
                if not unmet[user]:
                    release(user)


def _kind(step: Step, circuit: Circuit) -> Hashable:
    exponent = step.operands[1] if step.rule is rules.fixed_power else None  # it branches on that
    return (
        step.rule,
        exponent,
        *[(x[0] >= 0, circuit.constants.issuperset(x)) for x in step.operands],
    )
