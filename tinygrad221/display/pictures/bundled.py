"""`dot` for a machine without it: DOT on standard input, the picture on standard output.

It runs as a program of its own, because a layout inside our process could not be interrupted.
"""

import sys

CANNOT_START = 127  # the status of a program that is missing, or lacks a library

if __name__ == "__main__":
    try:
        import pygraphviz
    except ImportError as error:
        print(error, file=sys.stderr)
        sys.exit(CANNOT_START)

    layout, device = (option[2:] for option in sys.argv[1:])  # -Kdot -Tpng
    try:
        graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
        sys.stdout.buffer.write(graph.draw(prog=layout, format=device))
    except ValueError as error:  # Graphviz has printed the details
        sys.exit(str(error))
