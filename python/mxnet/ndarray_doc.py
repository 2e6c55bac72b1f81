"""Classes that hold the descriptions of some operators of `mx.nd`."""

from ._operators import documenting


class NDArrayDoc:
    """The base of the classes here, each of which has an operator's description as its own."""


globals().update(
    documenting(
        NDArrayDoc,
        BroadcastToDoc="broadcast_to",
        CustomDoc="Custom",
        ReshapeDoc="Reshape",
        StackDoc="stack",
        elemwise_addDoc="elemwise_add",
    )
)
