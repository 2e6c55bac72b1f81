"""Stacked recurrent layers that take a whole sequence in one operator."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ... import _flavors, ndarray, symbol
from ...base import _as_list
from ...initializer import _GATES
from ...name import Prefix
from ...ndarray import NDArray
from ..block import HybridBlock
from ..parameter import Parameter, _Init
from . import rnn_cell
from ._base import StateInfo, States
from ._sequences import unknown_size

__all__ = ["GRU", "LSTM", "RNN"]

# The parameters of one direction of one layer. The operator takes all weights before any bias.
_WEIGHTS = ("i2h_weight", "h2h_weight", "h2r_weight")
_BIASES = ("i2h_bias", "h2h_bias")


def _run_operator(
    F: ModuleType, layout: str, inputs: Any, params: list[Any], others: list[Any], **settings: Any
) -> list[Any]:
    """The output and the last states. `others` are the first states, and perhaps the lengths."""
    if layout == "NTC":
        inputs = F.swapaxes(inputs, dim1=0, dim2=1)
    flat = F._internal._rnn_param_concat(*(F.reshape(param, -1) for param in params), dim=0)
    if settings["use_sequence_length"]:
        *others, settings["sequence_length"] = others
    output, *states = F.RNN(inputs, flat, *others, state_outputs=True, **settings)
    return [F.swapaxes(output, dim1=0, dim2=1) if layout == "NTC" else output, *states]


@functools.lru_cache(maxsize=64)
def _compiled_operator(layout: str, num_params: int, num_others: int, **settings: Any) -> Any:
    """`_run_operator` for arrays. As one graph, it does not copy the weights to join them."""
    inputs, *rest = (symbol.var(f"data{i}") for i in range(1 + num_params + num_others))
    with Prefix(""):
        results = _run_operator(
            symbol, layout, inputs, rest[:num_params], rest[num_params:], **settings
        )
    return ndarray.CachedOp(symbol.Group(results))


class _RNNLayer(HybridBlock):
    """The base of the fused layers. `mode` is as in the RNN operator."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int,
        layout: str,
        dropout: float,
        bidirectional: bool,
        input_size: int,
        i2h_weight_initializer: _Init,
        h2h_weight_initializer: _Init,
        i2h_bias_initializer: _Init,
        h2h_bias_initializer: _Init,
        mode: str,
        projection_size: int | None = None,
        h2r_weight_initializer: _Init = None,
        lstm_state_clip_min: float | None = None,
        lstm_state_clip_max: float | None = None,
        lstm_state_clip_nan: bool = False,
        dtype: Any = "float32",
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if layout not in ("TNC", "NTC"):
            raise AssertionError(f"layout={layout!r} is neither 'TNC' nor 'NTC'")
        if num_layers < 1:
            raise ValueError(f"num_layers={num_layers} must be at least 1")
        self._mode, self._gates = mode, len(_GATES[mode])
        self._hidden_size, self._projection_size = hidden_size, projection_size or None
        self._num_layers, self._dir = num_layers, 2 if bidirectional else 1
        self._layout, self._dropout, self._input_size = layout, dropout, input_size
        self._i2h_weight_initializer = i2h_weight_initializer
        self._h2h_weight_initializer = h2h_weight_initializer
        self._i2h_bias_initializer = i2h_bias_initializer
        self._h2h_bias_initializer = h2h_bias_initializer
        self._h2r_weight_initializer = h2r_weight_initializer
        self._lstm_state_clip_min = lstm_state_clip_min
        self._lstm_state_clip_max = lstm_state_clip_max
        self._lstm_state_clip_nan = lstm_state_clip_nan
        self._dtype, self._use_sequence_length = dtype, use_sequence_length
        # Whether `forward` returns no states: true until a call gives some.
        self.skip_states: bool | None = None

        rows = self._gates * hidden_size
        for layer, direction in self._cells():
            shapes = {
                "i2h_weight": (rows, self._input_size_of(layer)),
                "h2h_weight": (rows, self._output_size),
                "i2h_bias": (rows,),
                "h2h_bias": (rows,),
            }
            if projection_size:
                shapes["h2r_weight"] = (projection_size, hidden_size)
            for role, shape in shapes.items():
                init = getattr(self, f"_{role}_initializer")
                self._register_param(f"{direction}{layer}_{role}", shape, init, dtype)

    @property
    def _output_size(self) -> int:
        """Of one direction."""
        return self._projection_size or self._hidden_size

    def _input_size_of(self, layer: int) -> int:
        return self._output_size * self._dir if layer else self._input_size

    def _cells(self) -> Iterator[tuple[int, str]]:
        return ((layer, way) for layer in range(self._num_layers) for way in "lr"[: self._dir])

    def _register_param(
        self, name: str, shape: tuple[int, ...], init: _Init, dtype: Any
    ) -> Parameter:
        param = self.params.get(name, shape=shape, init=init, allow_deferred_init=True, dtype=dtype)
        setattr(self, name, param)
        return param

    def __repr__(self) -> str:
        _, columns = self._reg_params["l0_i2h_weight"].shape or (0, 0)
        parts = [f"{columns or None} -> {self._hidden_size}", self._layout]
        parts += [f"num_layers={self._num_layers}"] * (self._num_layers != 1)
        parts += [f"dropout={self._dropout}"] * (self._dropout != 0)
        parts += ["bidirectional"] * (self._dir == 2)
        return f"{type(self).__name__}({', '.join(parts)})"

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """MXNet's files name the parameters as if the layer held a stack of cells."""
        path = prefix and prefix + "."
        renamed = {}
        for layer, direction in self._cells():
            cell = f"{path}_unfused.{layer}." + (f"{direction}_cell." if self._dir == 2 else "")
            for role in _WEIGHTS + _BIASES:
                renamed[f"{path}{direction}{layer}_{role}"] = cell + role
        params = super()._collect_params_with_prefix(prefix)
        return {renamed.get(key, key): param for key, param in params.items()}

    def _unfuse(self) -> rnn_cell.HybridSequentialRNNCell:
        """A stack of cells that shares the parameters and computes the same."""
        if self._projection_size or self._lstm_state_clip_min is not None:
            raise AssertionError("a layer with a projection or with clipping cannot be unfused")
        plain = functools.partial(rnn_cell.RNNCell, activation=self._mode.removeprefix("rnn_"))
        kind: Any = {"lstm": rnn_cell.LSTMCell, "gru": rnn_cell.GRUCell}.get(self._mode, plain)
        keys = [f"{role}_initializer" for role in _WEIGHTS[:2] + _BIASES]
        inits = {key: getattr(self, "_" + key) for key in keys}
        stack = rnn_cell.HybridSequentialRNNCell(prefix=self.prefix, params=self.params)
        with stack.name_scope():
            for layer in range(self._num_layers):
                if layer and self._dropout:
                    stack.add(rnn_cell.DropoutCell(self._dropout))
                make = functools.partial(
                    kind, self._hidden_size, input_size=self._input_size_of(layer), **inits
                )
                cells = [make(prefix=f"{way}{layer}_") for way in "lr"[: self._dir]]
                stack.add(rnn_cell.BidirectionalCell(*cells) if self._dir == 2 else cells[0])
        return stack

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._dtype = dtype

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """For each state its shape, (layers * directions, batch, size), its layout and its type."""
        sizes = [self._output_size, self._hidden_size][: 2 if self._mode == "lstm" else 1]
        leading = self._num_layers * self._dir, batch_size
        return [{"shape": (*leading, n), "__layout__": "LNC", "dtype": self._dtype} for n in sizes]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any
    ) -> States:
        """First states, each made by `func` from a name, its `state_info` and `kwargs`."""
        infos = enumerate(self.state_info(batch_size))
        return [
            _flavors.current(func(name=f"{self.prefix}h0_{i}", **{**(info or {}), **kwargs}))
            for i, info in infos
        ]

    def __call__(self, inputs: Any, states: Any = None, sequence_length: Any = None) -> Any:
        """The outputs of the last layer; if `states` are given, also the last states, as a list.

        A layer made with `use_sequence_length=True` takes each sample's `sequence_length`.
        """
        if (sequence_length is not None) != bool(self._use_sequence_length):
            raise ValueError("sequence_length and use_sequence_length=True must go together")
        wants_states = states is not None
        if self.skip_states and wants_states:
            self.skip_states = False
            self._clear_cached_op()
        elif self.skip_states is None:
            self.skip_states = not wants_states
        lengths = [] if sequence_length is None else [sequence_length]
        result = super().__call__(inputs, self._first_states(inputs, states), *lengths)
        return result[0] if not wants_states and isinstance(result, (list, tuple)) else result

    def _first_states(self, inputs: Any, states: Any) -> States:
        if not isinstance(inputs, NDArray):
            if states is None:
                return self.begin_state(unknown_size(), symbol.zeros)
            return list(_as_list(states))
        if inputs.ndim != 3:
            raise ValueError(
                f"'{self.name}' needs data in {self._layout}, not of shape {inputs.shape}"
            )
        batch_size = inputs.shape[self._layout.index("N")]
        if states is None:
            return self.begin_state(batch_size, ctx=inputs.context, dtype=inputs.dtype)
        wanted = [info["shape"] for info in self.state_info(batch_size)]
        given = [state.shape for state in _as_list(states)]
        if given != wanted:
            raise ValueError(f"'{self.name}' needs states of the shapes {wanted}, not {given}")
        return list(_as_list(states))

    def hybrid_forward(  # type: ignore[override]
        self, F: ModuleType, inputs: Any, states: States, sequence_length: Any = None, **kwargs: Any
    ) -> Any:
        output, states = self._forward_kernel(F, inputs, states, sequence_length, **kwargs)
        return output if self.skip_states else (output, states)

    def _forward_kernel(
        self, F: ModuleType, inputs: Any, states: States, sequence_length: Any, **kwargs: Any
    ) -> tuple[Any, States]:
        params = [
            kwargs[f"{direction}{layer}_{role}"]
            for roles in (_WEIGHTS[: 3 if self._projection_size else 2], _BIASES)
            for layer, direction in self._cells()
            for role in roles
        ]
        others = [*states, sequence_length] if self._use_sequence_length else states
        settings = {
            "mode": self._mode,
            "state_size": self._hidden_size,
            "projection_size": self._projection_size,
            "num_layers": self._num_layers,
            "bidirectional": self._dir == 2,
            "p": self._dropout,
            "use_sequence_length": self._use_sequence_length,
            "lstm_state_clip_min": self._lstm_state_clip_min,
            "lstm_state_clip_max": self._lstm_state_clip_max,
            "lstm_state_clip_nan": self._lstm_state_clip_nan,
        }
        if F is ndarray:
            compiled = _compiled_operator(self._layout, len(params), len(others), **settings)
            output, *states = compiled(inputs, *params, *others)
        else:
            output, *states = _run_operator(F, self._layout, inputs, params, others, **settings)
        return output, states


class RNN(_RNNLayer):
    """Layers of Elman's cells, with the `activation` "relu" or "tanh".

    `layout` is "TNC" or "NTC" for both input and output. `dropout` acts between the layers. An
    `input_size` of 0 is taken from the first input.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        input_size: int = 0,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        if activation not in ("relu", "tanh"):
            raise ValueError(f"activation={activation!r} is neither 'relu' nor 'tanh'")
        super().__init__(
            hidden_size,
            num_layers,
            layout,
            dropout,
            bidirectional,
            input_size,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            "rnn_" + activation,
            dtype=dtype,
            **kwargs,
        )


class LSTM(_RNNLayer):
    """Layers of long short-term memory. The states are the output and the memory.

    `projection_size` adds a matrix that brings each output to that size. The memory is held from
    `state_clip_min` to `state_clip_max`, and `state_clip_nan` turns its NaNs into the former. The
    other arguments are as in `RNN`.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: _Init = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            hidden_size,
            num_layers,
            layout,
            dropout,
            bidirectional,
            input_size,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            "lstm",
            projection_size,
            h2r_weight_initializer,
            state_clip_min,
            state_clip_max,
            state_clip_nan,
            dtype,
            **kwargs,
        )


class GRU(_RNNLayer):
    """Layers of gated recurrent units. The arguments are as in `RNN`."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            hidden_size,
            num_layers,
            layout,
            dropout,
            bidirectional,
            input_size,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            "gru",
            dtype=dtype,
            **kwargs,
        )
