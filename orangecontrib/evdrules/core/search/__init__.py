"""The search for conditions, and its null: sums over rows in, conditions out."""
