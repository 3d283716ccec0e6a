"""User sentiment: a table of events, the graph that it implies, and belief propagation on that graph."""
