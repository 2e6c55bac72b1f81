"""Layers and tools that MXNet kept apart as experimental."""
