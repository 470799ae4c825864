"""What structure learning starts from: data, local scores, and restrictions on the graph."""
