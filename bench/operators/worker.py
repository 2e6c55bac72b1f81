"""One side of the operator benchmark. It answers each line of JSON from run.py with another."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from cases import CASES, Case, Input

import mxnet as mx

SAMPLED_VALUES = 64


def array(spec: Input, seed: int) -> Any:
    values = np.random.RandomState(seed).uniform(spec.low, spec.high, spec.shape)
    if spec.corners:
        values[..., -2:] += values[..., -4:-2]
        values[..., :-4] *= spec.corners == "scored"
    if spec.definite:
        size = spec.shape[-1]
        values = values @ values.swapaxes(-1, -2) / size**2 + np.eye(size)
    return mx.nd.array(np.floor(values) if spec.whole else values, dtype=spec.dtype)


def listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, list | tuple) else [result]


def find(operator: str) -> Callable[..., Any]:
    for space in ("contrib", "image", "linalg"):
        if operator.startswith(f"_{space}_"):
            return getattr(getattr(mx.nd, space), operator.removeprefix(f"_{space}_"))
    if operator.startswith("_random_") and operator.endswith("_like"):
        return getattr(mx.nd.random, operator.removeprefix("_random_"))
    return getattr(mx.nd._internal if operator[0] == "_" else mx.nd.op, operator)


def prepare(case: Case, backward: bool) -> Callable[[], list[Any]]:
    """A function that makes one call, and returns the arrays that it computes."""
    function = find(case.operator)
    inputs = [array(spec, seed) for seed, spec in enumerate(case.inputs)]
    settings = dict(case.settings)
    if case.in_place:
        settings["out"] = inputs[:: len(inputs) // case.in_place][: case.in_place]
    if not backward:
        return lambda: listed(function(*inputs, **settings))

    leaves = [each for each, spec in zip(inputs, case.inputs, strict=True) if not spec.fixed]
    for leaf in leaves:
        leaf.attach_grad()
    outputs = listed(function(*inputs, **settings))
    seeds = [array(Input(each.shape, dtype=each.dtype), 99) for each in outputs]

    def step() -> list[Any]:
        with mx.autograd.record():
            heads = listed(function(*inputs, **settings))
        mx.autograd.backward(heads, seeds)
        return [leaf.grad for leaf in leaves]

    return step


def sample_of(result: Any) -> list[float]:
    values = result.asnumpy().astype(np.float64).ravel()
    return values[np.random.RandomState(0).randint(values.size, size=SAMPLED_VALUES)].tolist()


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints must not mix with the answers.
    clock = getattr(time, sys.argv[1])
    call: Callable[[], list[Any]] = list
    for line in sys.stdin:
        request = json.loads(line)
        try:
            if "case" in request:
                call = prepare(CASES[request["case"]], request["backward"])
                answer: Any = [sample_of(each) for each in call() if each is not None]
            elif "calls" in request:
                start = clock()
                for _ in range(request["calls"]):
                    call()
                    mx.nd.waitall()
                answer = (clock() - start) / request["calls"]
            elif "drain" in request:  # Errors that are still pending would spoil the next row.
                answer = None
                with contextlib.suppress(mx.MXNetError):
                    mx.nd.waitall()
            else:
                answer = getattr(mx, "__sennit_version__", None), mx.__version__
        except Exception as error:
            answer = {"error": str(error).strip()[-400:]}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
