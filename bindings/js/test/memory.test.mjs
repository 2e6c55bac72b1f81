// The module's memory grows, ends at 4 GiB, and is lost in a crash. Little of it is touched here.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Predictor } from "sennit";
import { DENSE, NO_PARAMS, symbolOf } from "./models.mjs";

const { withLibrary } = await import(new URL("instance.js", import.meta.resolve("sennit")));
const library = await withLibrary((shared) => shared);
const refusal = (message) => ({ name: "SennitError", message });
const makeDense = () => Predictor.create(DENSE.symbol, DENSE.params, DENSE.options);
const assertWorks = (predictor) =>
  assert.deepEqual([...predictor.predict({ data: [1, 1, 2] })[0].data], [19, 0]);

async function predictOnce(nodes, heads) {
  const symbol = symbolOf(nodes, heads);
  using predictor = await Predictor.create(symbol, NO_PARAMS, { inputs: { data: [1] } });
  return predictor.predict({ data: [1] });
}

/** Takes all the memory that there is, in pieces down to `least` bytes. */
function takeAll(least) {
  const pieces = [];
  for (let bytes = 2 ** 30; bytes >= least; bytes /= 2) {
    try {
      for (;;) pieces.push(library.allocate(bytes));
    } catch (error) {
      assert.match(error.message, /out of memory/);
    }
  }
  return pieces;
}

function giveBack(pieces) {
  for (const piece of pieces) library.release("free", piece);
}

test("results outlast growth, later calls and their predictor", async () => {
  const predictor = await makeDense();
  const [kept] = predictor.predict({ data: [1, 1, 2] });
  const rows = 4_000_000; // More than the module starts with, so it grows within the call.
  using large = predictor.reshape({ data: [rows, 3] });
  const data = new Float32Array(3 * rows);
  data.set([1, 2, 3], data.length - 3);
  assert.deepEqual([...large.predict({ data })[0].data.slice(-4)], [10, 0, 24, 0]);
  predictor.predict({ data: [0, 0, 0] });
  predictor.close();
  assert.deepEqual([...kept.data], [19, 0]);
  assert.equal(kept.data.buffer.byteLength, 8);
});

test("sizes beyond 32 bits are errors", async () => {
  using predictor = await makeDense();
  for (const rows of [2 ** 28, 2 ** 30 + 1, 2 ** 32 - 1]) {
    assert.throws(() => predictor.reshape({ data: [rows, 3] }), refusal(/too large/));
  }
  for (const size of [2 ** 29, 2 ** 30 + 1, 2 ** 32 + 1]) {
    const tiled = ["tile", "tiled", [0], { reps: `(${size},)` }];
    await assert.rejects(predictOnce(["data", tiled]), refusal(/too large/));
  }
  // Each of these values fits, but the sum of their sizes wraps around.
  const sorted = [0, 1, 2, 3].flatMap((i) => [
    ["tile", `tiled${i}`, [0], { reps: `(${2 ** 28 + i},)` }],
    ["cumsum", `summed${i}`, [1 + 2 * i]],
  ]);
  const ends = [2, 4, 6, 8].map((at) => ["take", `end${at}`, [at, 0]]);
  const nodes = ["data", ...sorted, ...ends, ["add_n", "all", [9, 10, 11, 12], { num_args: "4" }]];
  await assert.rejects(predictOnce(nodes), refusal(/too large|out of memory/));
  assertWorks(predictor);
});

test("a model that needs more memory than there is fails alone", async () => {
  using predictor = await makeDense();
  const tiles = [1, 2, 3].map((i) => ["tile", `t${i}`, [0], { reps: `(${i + 3 * 2 ** 27},)` }]);
  await assert.rejects(predictOnce(["data", ...tiles], [1, 2, 3]), refusal(/out of memory/));
  assertWorks(predictor);
});

test("addresses past 2 GiB work", async (t) => {
  const pieces = takeAll(16);
  giveBack(pieces.filter((address) => address >= 2 ** 31));
  t.after(() => giveBack(pieces.filter((address) => address < 2 ** 31)));
  using predictor = await makeDense();
  assertWorks(predictor);
  assert.throws(() => predictor.predict({ data: [1] }), refusal(/has 3 elements/));
  assert.ok(library.withScratch((scratch) => scratch.room(64)) >= 2 ** 31);
});

test("memory may run out at any point", async () => {
  const outcomes = new Set();
  for (let left = 512; left < 2 ** 16; left += 256) {
    const spare = library.allocate(left);
    const pieces = takeAll(8);
    giveBack([spare]);
    try {
      using predictor = await makeDense();
      assertWorks(predictor);
      outcomes.add("worked");
    } catch (error) {
      assert.match(error.message, /out of memory/);
      outcomes.add(error.name);
    }
    giveBack(pieces);
  }
  assert.deepEqual([...outcomes], ["SennitError", "worked"]);
});

test("the collector frees a predictor that was not closed, and no other", async (t) => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  (await makeDense()).close();
  await makeDense();
  const release = t.mock.method(library, "release");
  const freed = () => release.mock.calls.filter((call) => call.arguments[0] === "MXPredFree");
  for (let attempt = 0; attempt < 100 && freed().length === 0; attempt++) {
    collect();
    await setTimeout(10);
  }
  assert.equal(freed().length, 1);
});

test("after a crash, old predictors refuse and new ones work", async () => {
  const predictor = await makeDense();
  const beyondMemory = 2 ** 32 - 8;
  assert.throws(() => library.call("MXSymbolCreateFromJSON", beyondMemory, 8), refusal(/crashed/));
  assert.throws(() => assertWorks(predictor), refusal(/crashed/));
  predictor.close();
  for (const fresh of await Promise.all([makeDense(), makeDense()])) assertWorks(fresh);
});
