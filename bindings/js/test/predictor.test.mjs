import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { runInNewContext } from "node:vm";
import { init, Predictor } from "sennit";
import { DENSE, NO_PARAMS, paramsOf, symbolOf } from "./models.mjs";

const { symbol, params, options } = DENSE;
const refusal = (message) => ({ name: "SennitError", message });
const tensor = (shape, ...values) => ({ data: Float32Array.from(values), shape });
const assertWorks = (predictor) =>
  assert.deepEqual(predictor.predict({ data: [1, 1, 2] }), [tensor([1, 2], 19, 0)]);

test("the module comes from where init says, and a failure is not remembered", async () => {
  await assert.rejects(init("absent.wasm"), refusal(/cannot read 'absent.wasm'.*ENOENT/));
  await assert.rejects(init(Uint8Array.of(1, 2, 3)), refusal(/cannot start/));
  await assert.rejects(init(Buffer.from("\0asm\x01\0\0\0")), refusal(/not sennit.wasm/));
  for (const wrong of [null, 7, Promise.resolve("a.wasm")])
    await assert.rejects(init(wrong), TypeError);
  const url = import.meta.resolve("sennit/sennit.wasm");
  const make = () => Predictor.create(symbol, params, options).then(assertWorks);
  await Promise.all([init(url), make(), init(new URL(url)), make()]);
  await init();
  await assert.rejects(init("other.wasm"), refusal(/already loaded/));
});

test("it takes values in any kind of array", async () => {
  using predictor = await Predictor.create(symbol, params, options);
  assert.deepEqual(predictor.inputShapes, { data: [1, 3] });
  assert.throws(() => Object.assign(predictor, { inputShapes: { data: [2, 3] } }), TypeError);
  assert.deepEqual(predictor.outputNames, ["active_output"]);
  for (const data of [
    [1, 1, 2],
    Float32Array.of(9, 1, 1, 2, 9).subarray(1, 4),
    Float64Array.of(1, 1, 2),
    Uint8ClampedArray.of(1, 1, 2),
    runInNewContext("Float32Array.of(1, 1, 2)"),
    tensor([1, 3], 1, 1, 2),
  ]) {
    assert.deepEqual(predictor.predict({ data }), [tensor([1, 2], 19, 0)]);
  }
});

test("it takes files as paths, URLs, buffers and views", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "sennit #-"));
  t.after(() => rm(folder, { recursive: true }));
  const paths = [join(folder, "symbol"), join(folder, "params")];
  await writeFile(paths[0], symbol);
  await writeFile(paths[1], params);
  const urls = paths.map((path) => pathToFileURL(path));
  const blobs = [symbol, params].map((part) => URL.createObjectURL(new Blob([part])));
  for (const files of [paths, urls, urls.map(String), blobs]) {
    assertWorks(await Predictor.load(...files, options));
  }
  const padded = Uint8Array.of(7, ...params, 7).buffer;
  assertWorks(await Predictor.create(symbol, new DataView(padded, 1, params.length), options));
  assertWorks(await Predictor.create(Buffer.from(symbol), padded.slice(1, -1), options));
  const shared = new SharedArrayBuffer(params.length);
  new Uint8Array(shared).set(params);
  assertWorks(await Predictor.create(symbol, shared, options));
  await assert.rejects(Predictor.load(paths[0], "absent", options), refusal(/'absent'.*ENOENT/));
});

test("a failed download says why, and ends the other one", { timeout: 120_000 }, async (t) => {
  const endless = Promise.withResolvers();
  const server = createServer(async ({ url, socket }, response) => {
    if (url === "/endless") return endless.resolve({ ended: once(response, "close") });
    if (url === "/symbol") return response.end(symbol);
    await endless.promise;
    if (url === "/absent") return response.writeHead(404).end();
    socket.end(url === "/cut" ? "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n1" : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const load = (...paths) => Predictor.load(...paths.map((path) => origin + path), options);
  await assert.rejects(load("/absent", "/endless"), refusal(/absent': .*status 404/));
  await (await endless.promise).ended;
  await assert.rejects(load("/symbol", "/cut"), refusal(/cut': terminated: ./));
  await assert.rejects(load("/symbol", "/dropped"), refusal(/dropped': fetch failed: ./));
});

test("it has several inputs and outputs, with any names", async () => {
  const pair = symbolOf(
    ["größe", "0", ["broadcast_add", "sum", [0, 1]], ["broadcast_sub", "差", [0, 1]]],
    [2, 3],
  );
  using predictor = await Predictor.create(pair, NO_PARAMS, { inputs: { größe: [2], 0: [1] } });
  assert.deepEqual(predictor.outputNames, ["sum_output", "差_output"]);
  const results = predictor.predict({ 0: [1], größe: [5, 7] });
  assert.deepEqual(results, [tensor([2], 6, 8), tensor([2], 4, 6)]);
});

test("it gives the results of inner nodes", async () => {
  const outputs = ["dense", "active_output"];
  using predictor = await Predictor.create(symbol, params, { ...options, outputs });
  assert.deepEqual(predictor.outputNames, outputs);
  const results = predictor.predict({ data: [1, 1, 2] });
  assert.deepEqual(results, [tensor([1, 2], 19, -1), tensor([1, 2], 19, 0)]);
});

test("it gives one of a node's outputs, and takes inputs that this does not need", async () => {
  const split = ["split", "halves", [0], { num_outputs: "2", axis: "0" }];
  const model = symbolOf(["data", "shift", split, ["broadcast_add", "sum", [2, 1]]]);
  const choose = (...outputs) =>
    Predictor.create(model, NO_PARAMS, { inputs: { data: [2], shift: [1] }, outputs });
  using predictor = await choose("halves_output1");
  assert.deepEqual(predictor.predict({ data: [4, 5], shift: [9] }), [tensor([1], 5)]);
  using longer = predictor.reshape({ data: [4], shift: [2] });
  assert.deepEqual(longer.predict({ data: [4, 5, 6, 7], shift: [9, 9] }), [tensor([2], 6, 7)]);
  assert.throws(() => longer.predict({ data: [4, 5, 6, 7], shift: [9] }), refusal(/'shift' has 2/));
  assert.throws(() => predictor.reshape({ absent: [1] }), refusal(/no input named 'absent'/));
  await assert.rejects(choose("halves"), refusal(/such as 'halves_output0'/));
});

test("an output's shape may depend on values", async () => {
  const masked = symbolOf(["data", ["_contrib_boolean_mask", "kept", [0, 0]]]);
  using predictor = await Predictor.create(masked, NO_PARAMS, { inputs: { data: [3] } });
  assert.deepEqual(predictor.predict({ data: [4, 0, 5] }), [tensor([2], 4, 5)]);
  assert.deepEqual(predictor.predict({ data: [0, 0, 0] }), [tensor([0])]);
});

test("a reshaped predictor and its origin are independent", async () => {
  const first = await Predictor.create(symbol, params, options);
  using second = first.reshape({ data: [2, 3] });
  assertWorks(first);
  assert.throws(() => first.reshape({ data: [2, 4] }), refusal(/dense/));
  assert.throws(() => first.reshape(Promise.resolve({ data: [2, 3] })), TypeError);
  first.close();
  const results = second.predict({ data: [1, 1, 2, -1, 0, 0] });
  assert.deepEqual(results, [tensor([2, 2], 19, 0, 9, 1)]);
});

test("use after close is an error", async () => {
  const predictor = await Predictor.create(symbol, params, options);
  {
    using scoped = predictor;
    assert.equal(scoped.closed, false);
  }
  assert.equal(predictor.closed, true);
  predictor.close();
  assert.throws(() => predictor.predict({ data: [1, 2, 3] }), refusal(/closed/));
  assert.throws(() => predictor.reshape({ data: [2, 3] }), refusal(/closed/));
});

test("bad inputs are refused, and leave the predictor usable", async () => {
  using predictor = await Predictor.create(symbol, params, options);
  for (const [inputs, error] of [
    [{}, refusal(/'data' is missing/)],
    [{ data: [1, 2, 3], bias: [0, 0] }, refusal(/no input 'bias'/)],
    [{ data: [1, 2] }, refusal(/'data' has 3 elements, not 2/)],
    [{ data: [] }, refusal(/'data' has 3 elements, not 0/)],
    [{ data: tensor([3, 1], 1, 2, 3) }, refusal(/shape \[1,3\], not \[3,1\]/)],
    [{ data: Int32Array.of(1, 2, 2 ** 24 + 1) }, refusal(/cannot hold the integer 16777217/)],
    [{ data: runInNewContext("Uint32Array.of(1, 2, 2 ** 24 + 1)") }, refusal(/cannot hold/)],
    [{ data: { ...tensor([1, 3], 1, 2, 3), stride: [3, -1] } }, /^TypeError: .*not 'stride'/],
    [{ data: Object.assign([1, 2, 3], { shape: [3, 1] }) }, TypeError],
    [{ data: tensor(["1,3"], 1, 2, 3) }, TypeError],
    [Promise.resolve({ data: [1, 2, 3] }), /^TypeError: .*found Promise/],
    [{ data: [[1], [2], [3]] }, TypeError],
    [{ data: new Array(3) }, TypeError],
    [{ data: BigInt64Array.of(1n, 2n, 3n) }, TypeError],
    [{ data: new ArrayBuffer(12) }, TypeError],
    [{ data: "123" }, TypeError],
    [{ data: null }, TypeError],
    [new Float32Array(3), TypeError],
  ]) {
    assert.throws(() => predictor.predict(inputs), error);
  }
  assertWorks(predictor);
});

test("bad options are refused", async () => {
  for (const [given, error] of [
    [undefined, TypeError],
    [{}, TypeError],
    [{ ...options, device: "gpu" }, /no option 'device'/],
    [{ ...options, outputs: "dense" }, TypeError],
    [{ ...options, outputs: [] }, TypeError],
    [{ ...options, outputs: ["absent"] }, refusal(/no node named 'absent'/)],
    [{ inputs: { data: [1.5, 3] } }, TypeError],
    [{ inputs: { data: [-1, 3] } }, TypeError],
    [{ inputs: { data: [2 ** 32 + 1, 3] } }, refusal(/too large/)],
    [{ inputs: { image: [1, 3] } }, refusal(/image/)],
    [{ inputs: { "data\0": [1, 3] } }, refusal(/null character/)],
    [{ inputs: {} }, refusal(/'data'/)],
  ]) {
    await assert.rejects(Predictor.create(symbol, params, given), error);
  }
  await assert.rejects(Predictor.create(JSON.parse(symbol), params, options), TypeError);
  await assert.rejects(Predictor.create(symbol, "weights.params", options), TypeError);
  assert.throws(() => new Predictor(symbol, params, options), TypeError);
});

test("a kernel's error is thrown by the call, and only by that one", async () => {
  const picked = symbolOf(["data", "at", ["take", "taken", [0, 1], { mode: "raise" }]]);
  using predictor = await Predictor.create(picked, NO_PARAMS, { inputs: { data: [2], at: [1] } });
  assert.throws(() => predictor.predict({ data: [4, 5], at: [7] }), refusal(/taken/));
  assert.deepEqual(predictor.predict({ data: [4, 5], at: [1] }), [tensor([1], 5)]);
});

test("damaged models are refused with the reason", async () => {
  const refuses = (json, weights, message) =>
    assert.rejects(Predictor.create(json, weights, options), refusal(message));
  for (let length = 1; length < params.length; length++) {
    await refuses(symbol, params.subarray(0, length), /^the parameters: /);
  }
  for (let length = 0; length < symbol.length; length++) {
    await refuses(symbol.slice(0, length), params, /^the symbol: /);
  }
  await refuses(`${symbol}\0}`, params, /null character/);
  await refuses("[".repeat(200_000), params, /^the symbol: /);
  await refuses(symbol.replace("relu", "absent"), params, /absent/);
  await refuses(symbol, NO_PARAMS, /lack 'weight'/);
  // With 32 bits, these would pass for 6 and 2 values.
  await refuses(symbol, paramsOf([["arg:weight", [2 ** 32 + 6], new Array(6)]]), /too large/);
  await refuses(symbol.replace('"2"', `"${2 ** 32 + 2}"`), params, /dense/);
});

test("no damaged byte crashes the module", async () => {
  using bystander = await Predictor.create(symbol, params, options);
  for (let position = 0; position < params.length; position++) {
    for (const byte of [0x01, 0x80, 0xff]) {
      try {
        const damaged = Uint8Array.from(params).with(position, byte);
        using predictor = await Predictor.create(symbol, damaged, options);
        predictor.predict({ data: [1, 2, 3] });
      } catch (error) {
        assert.equal(error.name, "SennitError");
      }
    }
  }
  assertWorks(bystander);
});
