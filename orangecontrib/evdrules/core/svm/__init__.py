"""Kernel functions, and the support vector machine that uses them."""
