"""Holds a node to ONNX's definition of its operator, on which the rules rely."""

from collections.abc import Mapping
from typing import Any

from onnx import AttributeProto, NodeProto

from .._common import UnsupportedError, refuse_unless
from .tensors import Tensor

_INDICES = {"tensor(int32)", "tensor(int64)"}
# ONNX states these only in prose. A key is an attribute, of one operator or of all.
_CHOICES = {
    "auto_pad": "NOTSET SAME_UPPER SAME_LOWER VALID",
    "Gelu.approximate": "none tanh",
    "DepthToSpace.mode": "DCR CRD",
    "SpaceToDepth.mode": "DCR CRD",
    "Pad.mode": "constant edge reflect wrap",
    "Resize.mode": "nearest linear cubic",
    "Resize.nearest_mode": "floor ceil round_prefer_floor round_prefer_ceil",
    "Resize.keep_aspect_ratio_policy": "stretch not_larger not_smaller",
    "Resize.coordinate_transformation_mode": "half_pixel half_pixel_symmetric pytorch_half_pixel "
    "tf_half_pixel_for_nn align_corners asymmetric tf_crop_and_resize",
    "Upsample.mode": "nearest linear bilinear",
    "RoiAlign.mode": "avg max",
    "RoiAlign.coordinate_transformation_mode": "half_pixel output_half_pixel",
    "ScatterElements.reduction": "none add mul max min mean",
    "ScatterND.reduction": "none add mul max min mean",
    "reduction": "none sum mean",
    "direction": "forward reverse bidirectional",
}


def check_inputs(schema: Any, node: NodeProto, scope: Mapping[str, Tensor | None]) -> None:
    """A name that `scope` lacks is left to the caller. None is a function's absent argument."""
    count, formals = len(node.input), schema.inputs
    refuse_unless(count >= schema.min_input, f"it has {count} inputs, but needs {schema.min_input}")
    refuse_unless(count <= schema.max_input, f"it has {count} inputs, but takes {schema.max_input}")
    for position, name in enumerate(node.input):
        formal = formals[min(position, len(formals) - 1)]
        if name and name not in scope:
            continue
        if not name or (given := scope[name]) is None:
            is_optional = formal.option == formal.option.Optional
            refuse_unless(is_optional, f"its input {formal.name} is left out")
        elif formal.types <= _INDICES and "int" not in given.dtype:
            raise UnsupportedError(f"its input {formal.name} must hold integers, not {given.dtype}")


def check_attributes(schema: Any, given: Mapping[str, AttributeProto]) -> None:
    formals = schema.attributes
    for name, attribute in given.items():
        if name in formals and attribute.type != int(formals[name].type):
            found = AttributeProto.AttributeType.Name(attribute.type)
            raise UnsupportedError(f"its {name} must be {formals[name].type.name}, not {found}")
        if choices := _CHOICES.get(f"{schema.name}.{name}", _CHOICES.get(name, "")).split():
            word = attribute.s.decode(errors="replace")
            refuse_unless(word in choices, f"its {name} {word!r} is none of {', '.join(choices)}")
