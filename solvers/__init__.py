"""From the input of a solver to its raw answer."""
