"""Other people's solvers, run in child processes. What they claim is checked where it can be."""
