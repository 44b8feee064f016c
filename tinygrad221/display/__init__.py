"""What there is to look at: worked handouts, Graphviz pictures and the stepping page."""
