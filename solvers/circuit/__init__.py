"""Layered circuits: how they are built, evaluated and written."""
