"""A sequence is either merged, as one tensor with a time axis, or a list with a tensor per step."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from ... import ndarray, symbol
from ...ndarray import NDArray
from ...symbol import Symbol
from ...util import is_np_shape


def unknown_size() -> int:
    """What stands for the batch size in the shape of a symbol."""
    return -1 if is_np_shape() else 0


def is_merged(sequence: Any) -> bool:
    return isinstance(sequence, (NDArray, Symbol))


def functions_for(tensor: Any) -> ModuleType:
    if not is_merged(tensor):
        raise AssertionError(f"a sequence holds NDArrays or Symbols, not {type(tensor).__name__}")
    return symbol if isinstance(tensor, Symbol) else ndarray


def time_axis_of(layout: str) -> int:
    if layout.count("T") != 1 or layout.count("N") != 1:
        raise ValueError(f"the layout {layout!r} needs a time axis T and a batch axis N")
    return layout.index("T")


def split_steps(merged: Any, length: int, axis: int) -> list[Any]:
    steps = functions_for(merged).split(merged, axis=axis, num_outputs=length, squeeze_axis=1)
    return [steps] if length == 1 else list(steps)


def _format_sequence(
    length: int | None, inputs: Any, layout: str, merge: bool | None, in_layout: str | None = None
) -> tuple[Any, int, ModuleType, int]:
    """The sequence, its time axis, `mx.nd` or `mx.sym`, and the batch size (0 for symbols).

    The sequence is merged if `merge` is true, a list if it is false, and left alone if it is None.
    `in_layout` is that of a merged input, where it differs from the wanted `layout`.
    """
    axis, in_axis = time_axis_of(layout), time_axis_of(in_layout or layout)
    if not is_merged(inputs):
        if not isinstance(inputs, (list, tuple)) or not inputs:
            raise AssertionError(f"a sequence is a tensor or a list of tensors, not {inputs!r}")
        _require_length(length, len(inputs))
        F = functions_for(inputs[0])
        batch_size = 0 if F is symbol else inputs[0].shape[layout.replace("T", "").index("N")]
        return F.stack(*inputs, axis=axis) if merge else inputs, axis, F, batch_size

    F, batch_size = functions_for(inputs), 0
    if isinstance(inputs, NDArray):
        _require_length(length, inputs.shape[in_axis])
        length, batch_size = inputs.shape[in_axis], inputs.shape[(in_layout or layout).index("N")]
    if merge is not None and not merge:
        if length is None or (F is symbol and len(inputs.list_outputs()) != 1):
            raise AssertionError("to be split into steps, a symbol needs a length and one output")
        inputs = split_steps(inputs, length, in_axis)
    elif axis != in_axis:
        inputs = F.swapaxes(inputs, dim1=axis, dim2=in_axis)
    return inputs, axis, F, batch_size


def _require_length(wanted: int | None, steps: int) -> None:
    if wanted is not None and wanted != steps:
        raise AssertionError(f"length={wanted}, but the sequence has {steps} steps")


def _mask_sequence_variable_length(
    F: ModuleType, data: Any, length: int, valid_length: Any, time_axis: int, merge: bool | None
) -> Any:
    """The sequence with zeros beyond each sample's `valid_length`."""
    merged = data if is_merged(data) else F.stack(*data, axis=time_axis)
    masked = F.SequenceMask(merged, valid_length, use_sequence_length=True, axis=time_axis)
    return masked if merge else split_steps(masked, length, time_axis)


def _reverse_sequences(sequences: Any, unroll_step: int, valid_length: Any = None) -> list[Any]:
    """A list of steps, backwards. With `valid_length`, the padding stays at the end."""
    if valid_length is None:
        return list(reversed(sequences))
    F = functions_for(sequences[0])
    merged = F.SequenceReverse(F.stack(*sequences, axis=0), valid_length, use_sequence_length=True)
    return split_steps(merged, unroll_step, 0)
