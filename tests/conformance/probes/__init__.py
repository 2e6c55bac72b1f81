"""Functions that run on either side. The oracle's environment has only MXNet and NumPy."""
