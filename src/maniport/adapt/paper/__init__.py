"""Parallel transport on the Grassmann manifold, and its four baselines."""
