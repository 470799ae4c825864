"""Problems for external solvers, and the way back from what those print."""

FORMATS = {
    "count": ("cnf", "sdd", "nnf", "uai"),
    "mpe": ("wcnf", "wcnf-old", "cpsat", "opb", "lp", "uai"),
    "map": ("uai", "cnf"),
    "learn": ("jkl", "cpsat", "lp"),
}
"""The formats of each task."""
