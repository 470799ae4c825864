"""Tables from data, complete or not."""
