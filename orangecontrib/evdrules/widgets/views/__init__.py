"""Tables and panels that widgets show."""
