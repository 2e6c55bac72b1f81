"""Runs one expression with NumPy, with `mx.np` and with `mx.sym.np`, and compares the results."""

import numpy as onp

import mxnet as mx


def _listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def as_graph(function, *arrays):
    variables = [mx.sym.var(str(n)).as_np_ndarray() for n in range(len(arrays))]
    graph = mx.sym.Group(
        [each.as_nd_ndarray() for each in _listed(function(mx.sym.np, *variables))]
    )
    graph = mx.sym.load_json(graph.tojson())
    return mx.nd.CachedOp(graph)(*(arrays[int(n)] for n in graph.list_inputs()))


def agree(function, *operands, symbolic=True, tolerance=1e-5):
    """`function(np, *arrays)` gives NumPy's shapes and values. Integers must be exact."""
    # NumPy 2.6 gives even real eigenvalues as complex numbers.
    wanted = [onp.real_if_close(each) for each in _listed(function(onp, *operands))]
    arrays = [mx.np.array(each) for each in operands]
    runs = [function(mx.np, *arrays)]
    if symbolic:
        runs.append(as_graph(function, *arrays))
    for results in runs:
        for result, expected in zip(_listed(results), wanted, strict=True):
            assert result.shape == expected.shape
            if expected.dtype.kind == "f":
                onp.testing.assert_allclose(result.asnumpy(), expected, tolerance, tolerance)
            else:
                assert result.dtype.kind != "f"
                onp.testing.assert_array_equal(result.asnumpy(), expected)


class Draw(onp.random.RandomState):
    def shape(self, least_rank=0, least_size=0):
        return tuple(self.randint(least_size, 5, self.randint(least_rank, 4)).tolist())

    def array(self, shape, dtype=None):
        dtype = dtype or self.choice(["float32", "float64", "int32", "int64"])
        return onp.asarray(self.uniform(-4, 4, shape)).astype(dtype)

    def axis(self, rank):
        return self.randint(-rank, rank)

    def axes(self, rank, count):
        return tuple(
            axis - rank * self.randint(2) for axis in self.permutation(rank)[:count].tolist()
        )

    def slice(self):
        ends = [None, *range(-6, 7)]
        return slice(self.choice(ends), self.choice(ends), self.choice([None, 1, 2, -1, -3]))
