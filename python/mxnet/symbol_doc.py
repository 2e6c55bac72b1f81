"""A helper that MXNet's tutorials use, and the descriptions of some operators of `mx.sym`."""

from typing import Any

from ._operators import documenting
from .symbol import Symbol


class SymbolDoc:
    """The base of the classes here, each of which has an operator's description as its own."""

    @staticmethod
    def get_output_shape(sym: Symbol, **input_shapes: Any) -> dict[str, tuple[int, ...]]:
        """The shape of each output, by its name."""
        shapes = sym.infer_shape(**input_shapes)[1]
        if shapes is None:
            raise ValueError(f"the shapes of {list(input_shapes)} do not settle the outputs")
        return dict(zip(sym.list_outputs(), shapes, strict=True))


globals().update(
    documenting(
        SymbolDoc,
        ActivationDoc="Activation",
        BroadcastPlusDoc="broadcast_add",
        ConcatDoc="Concat",
        DropoutDoc="Dropout",
        EmbeddingDoc="Embedding",
        FlattenDoc="Flatten",
        FullyConnectedDoc="FullyConnected",
    )
)
