"""Gradients of imperative code.

A backward pass differentiates what the forward pass did, in the mode in which it did it. The
`train_mode` of `backward` and `grad` therefore changes no built-in operator's gradient.
"""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _core, _flavors

if TYPE_CHECKING:
    from .ndarray import NDArray

    Arrays = NDArray | Sequence[NDArray]
    HeadGradients = NDArray | Sequence[NDArray | None] | None


def is_recording() -> bool:
    """Whether this thread's computations are being recorded for a backward pass."""
    return _core.is_recording()


def is_training() -> bool:
    """Whether layers such as Dropout behave as in training on this thread."""
    return _core.is_training()


def set_recording(is_recording: bool) -> bool:
    """Turns this thread's recording on or off, and returns the previous state."""
    return _core.set_recording(bool(is_recording))


def set_training(train_mode: bool) -> bool:
    """Turns this thread's training mode on or off, and returns the previous state."""
    return _core.set_training(bool(train_mode))


class _RecordingStateScope(_core.SwitchScope):
    """Sets the thread's modes for a block. None leaves one as it is."""

    def __init__(self, is_record: bool | None, train_mode: bool | None) -> None:
        super().__init__(*(on if on is None else bool(on) for on in (is_record, train_mode)))


def record(train_mode: bool = True) -> _RecordingStateScope:
    """A `with` block whose computations can be differentiated.

    Layers such as Dropout behave as in training there, unless `train_mode` is off.
    """
    return _RecordingStateScope(True, train_mode)


def pause(train_mode: bool = False) -> _RecordingStateScope:
    """A `with` block that is not recorded, and by default not in training mode either."""
    return _RecordingStateScope(False, train_mode)


def train_mode() -> _RecordingStateScope:
    """A block in which layers such as Dropout behave as in training."""
    return _RecordingStateScope(None, True)


def predict_mode() -> _RecordingStateScope:
    """A block in which layers such as Dropout behave as in prediction."""
    return _RecordingStateScope(None, False)


def _listed(arrays: Any) -> list[Any]:
    if arrays is None:
        return []
    return [arrays] if isinstance(arrays, _core.ArrayBase) else list(arrays)


def mark_variables(
    variables: "Arrays", gradients: "Arrays", grad_reqs: str | Sequence[str] = "write"
) -> None:
    """Has backward passes write or add each variable's gradient to the array given for it."""
    marked, gradients = _listed(variables), _listed(gradients)
    requests = [grad_reqs] * len(marked) if isinstance(grad_reqs, str) else grad_reqs
    if not len(marked) == len(gradients) == len(requests):
        raise ValueError(
            f"{len(marked)} variables need as many gradients and grad_reqs, "
            f"not {len(gradients)} and {len(requests)}"
        )
    for variable, gradient, request in zip(marked, gradients, requests, strict=True):
        _core.attach_gradient(variable, gradient, request)


def backward(
    heads: "Arrays",
    head_grads: "HeadGradients" = None,
    retain_graph: bool = False,
    train_mode: bool = True,
) -> None:
    """Computes the gradients of the marked variables. Head gradients are ones unless given."""
    with _RecordingStateScope(None, train_mode):
        _core.backward(_listed(heads), _listed(head_grads), bool(retain_graph))


def grad(
    heads: "Arrays",
    variables: "Arrays",
    head_grads: "HeadGradients" = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list["NDArray"]:
    """Returns a list of the variables' gradients, and leaves their `grad` arrays alone.

    With `create_graph` the results can be differentiated in turn, and `retain_graph` is true
    unless it is given.
    """
    retain = create_graph if retain_graph is None else retain_graph
    with _RecordingStateScope(None, train_mode):
        return _core.gradients(
            _listed(heads),
            _listed(head_grads),
            _listed(variables),
            bool(retain),
            bool(create_graph),
        )


def get_symbol(x: "NDArray") -> Any:
    """The recorded calls that led to `x`, as a symbol. Marked arrays are named var0, var1, ..."""
    from .symbol import Symbol

    return Symbol(_core.history_of(x))


class Function:
    """A computation with a gradient of its own: subclass it, and define `forward` and `backward`.

    An instance serves one call, since it keeps what `backward` needs.
    """

    _used = False
    saved_tensors: tuple[Any, ...] = ()

    def forward(self, *inputs: Any) -> Any:
        """Returns one array or several. Nothing that it does is recorded."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def backward(self, *output_grads: Any) -> Any:
        """Takes a gradient for each output, and returns one for each input, of its shape.

        Each is brought to its input's dtype and context.
        """
        raise NotImplementedError(f"{type(self).__name__} must define backward")

    def save_for_backward(self, *args: Any) -> None:
        """Keeps arrays as `saved_tensors`."""
        self.saved_tensors = args

    def __call__(self, *inputs: "NDArray") -> Any:
        if self._used:
            raise AssertionError(f"this {type(self).__name__} has been called; make a new one")
        self._used = True
        with _RecordingStateScope(False, None):
            result = self.forward(*inputs)
        if not is_recording():
            return result
        outputs, forms = _listed(result), [_form(each) for each in inputs]
        pull = partial(
            self._pull,
            [
                form if _core.wants_gradient(x) else None
                for x, form in zip(inputs, forms, strict=True)
            ],
            [_form(each) for each in outputs],
            any(map(_flavors.is_numpy, outputs)),
        )
        recorded = _core.record_function(list(inputs), outputs, pull, False)
        return recorded[0] if isinstance(result, _core.ArrayBase) else tuple(recorded)

    def _pull(
        self, inputs: list[Any], outputs: list[Any], is_numpy: bool, cotangents: list[Any]
    ) -> list[Any]:
        name = f"{type(self).__name__}.backward"
        if is_recording():
            raise _core.MXNetError(
                f"{name} cannot be differentiated again: forward was not recorded"
            )
        pairs = zip(cotangents, outputs, strict=True)
        heads = (_core.zeros(*form) if each is None else each for each, form in pairs)
        gradients = _listed(self.backward(*(_core.with_flavor(each, is_numpy) for each in heads)))
        if len(gradients) != len(inputs):
            raise _core.MXNetError(
                f"{name} returned {len(gradients)} gradients for {len(inputs)} inputs"
            )
        pairs = zip(gradients, inputs, strict=True)
        return [form and _fitted(each, form, name) for each, form in pairs]


def _fitted(gradient: Any, form: tuple[Any, ...], name: str) -> Any:
    """A broadcast copy. It never shares, since `backward` may use its arrays again."""
    shape, fitted = _form(gradient)[0], _core.empty(*form)
    if shape == form[0]:
        return gradient.copyto(fitted)
    try:
        fitted[:] = _core.with_flavor(gradient, False)
    except (ValueError, _core.MXNetError) as error:
        raise _core.MXNetError(
            f"{name} returned the shape {shape} for an input of {form[0]}"
        ) from error
    return fitted


def _form(array: Any) -> tuple[Any, ...]:
    if not isinstance(array, _core.ArrayBase):
        raise TypeError(f"a Function takes and returns NDArrays, not {type(array).__name__}")
    return array.shape, array.dtype, array.context
