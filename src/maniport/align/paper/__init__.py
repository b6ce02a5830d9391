"""Semi-definite manifold alignment, and its Laplacian baseline."""
