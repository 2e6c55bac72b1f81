"""Sliding windows and layouts, for the convolution and pooling references."""

import numpy as np


def is_channels_last(layout):
    return layout is not None and layout.endswith("C")


def channels_first(x, layout):
    return np.moveaxis(x, -1, 1) if is_channels_last(layout) else x


def channels_like(x, layout):
    return np.moveaxis(x, 1, -1) if is_channels_last(layout) else x


def taps(padded, kernel, stride, dilate):
    """For each offset in the kernel, the element at that offset in every window that fits."""
    sizes = padded.shape[-len(kernel) :]
    for offset in np.ndindex(*kernel):
        region = [
            slice(at * gap, size - (extent - 1 - at) * gap, step)
            for at, size, extent, step, gap in zip(
                offset, sizes, kernel, stride, dilate, strict=True
            )
        ]
        yield offset, padded[(..., *region)]
