"""Steps that shrink a graph in logarithms while keeping an optimum, and the search built on them."""
