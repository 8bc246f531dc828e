"""Neural networks. Each is written once: JAX trains it, and NumPy alone scores with it."""
