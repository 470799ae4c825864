"""From a model and a query to the input of a solver, with the way back."""
