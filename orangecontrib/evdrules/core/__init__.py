"""The methods, on plain arrays. Nothing here knows Orange or Qt."""
