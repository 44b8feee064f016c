"""The computation graph and the network as Graphviz pictures. `drawing.draw` is the way in."""
