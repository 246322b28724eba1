"""One module for each kind of graph that the pass accepts."""
