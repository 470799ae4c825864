"""Steps that shrink a graph in logarithms while keeping an optimum, and a search on them."""
