"""Example workflows, listed under Help in the canvas."""
