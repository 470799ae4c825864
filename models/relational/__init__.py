"""Relational Bayesian networks (Jaeger 1997): one formula for each relation, for any domain."""
