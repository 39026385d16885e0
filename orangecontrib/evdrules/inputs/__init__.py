"""Rules that users write or bring, read into the terms of a table."""
