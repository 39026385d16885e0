"""Controls that widgets share."""
