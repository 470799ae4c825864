"""Counting by search, for models that are mostly logic. `structure` loads no kernel."""
