"""The ways from a query to its answer, one for each kind of solver."""
