"""Searches for the best graph under local scores."""
