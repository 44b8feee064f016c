"""`dot` for a machine without it: DOT on standard input, the picture on standard output.

It runs as a program of its own, because a layout inside our process could not be interrupted.
"""

import sys

if __name__ == "__main__":
    import pygraphviz

    engine, format, *options = sys.argv[1:]  # -Kdot -Tpng -Gdpi=192
    graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
    sys.stdout.buffer.write(graph.draw(prog=engine[2:], format=format[2:], args=" ".join(options)))
