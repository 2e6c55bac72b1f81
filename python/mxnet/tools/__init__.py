"""Scripts, under the paths that MXNet gives them."""
