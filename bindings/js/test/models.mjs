// Small models, written without Python.

/** Each node is a variable's name, or [operator, name, positions of its inputs, settings]. */
export function symbolOf(nodes, heads = [nodes.length - 1]) {
  const entries = (positions) => positions.map((position) => [position, 0, 0]);
  return JSON.stringify({
    nodes: nodes.map((node) => {
      const [op, name, inputs, attrs] = Array.isArray(node) ? node : ["null", node, []];
      return { op, name, inputs: entries(inputs), attrs };
    }),
    arg_nodes: nodes.flatMap((node, position) => (Array.isArray(node) ? [] : [position])),
    heads: entries(heads),
    attrs: { mxnet_version: ["int", 10901] },
  });
}

/** A .params file, from [name, shape, values] for each array. */
export function paramsOf(arrays) {
  const longs = (...values) => BigInt64Array.from(values, BigInt);
  const records = arrays.flatMap(([, shape, values]) => [
    Uint32Array.of(0xf993fac9, 0, shape.length),
    longs(...shape),
    Uint32Array.of(1, 0, 0),
    Float32Array.from(values),
  ]);
  const names = arrays.flatMap(([name]) => [longs(Buffer.byteLength(name)), Buffer.from(name)]);
  const parts = [longs(0x112, 0, arrays.length), ...records, longs(arrays.length), ...names];
  return Buffer.concat(parts.map((p) => new Uint8Array(p.buffer, p.byteOffset, p.byteLength)));
}

/** Gives relu([x + 2y + 3z + 10, -x]) for each row [x, y, z] of "data". */
export const DENSE = {
  symbol: symbolOf([
    "data",
    "weight",
    "bias",
    ["FullyConnected", "dense", [0, 1, 2], { num_hidden: "2" }],
    ["relu", "active", [3]],
  ]),
  params: paramsOf([
    ["arg:weight", [2, 3], [1, 2, 3, -1, 0, 0]],
    ["arg:bias", [2], [10, 0]],
  ]),
  options: { inputs: { data: [1, 3] } },
};
export const NO_PARAMS = new Uint8Array(0);
