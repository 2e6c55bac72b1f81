"""The division of a batch among devices."""

from collections.abc import Sequence


def _split_input_slice(batch_size: int, work_load_list: Sequence[float]) -> list[slice]:
    """A range of samples for each device, in proportion to its load. The last takes the rest."""
    total = sum(work_load_list)
    bounds = [0]
    for load in work_load_list[:-1]:
        bounds.append(bounds[-1] + round(load * batch_size / total))
    parts = list(map(slice, bounds, [*bounds[1:], batch_size]))
    if any(part.start >= part.stop for part in parts):
        raise ValueError(
            f"a batch of {batch_size} leaves a device without samples "
            f"under the loads {list(work_load_list)}"
        )
    return parts
