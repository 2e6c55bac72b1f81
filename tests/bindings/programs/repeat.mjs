// repeat.mjs SYMBOL PARAMS N C H W: times the rounds that each line of its input asks for.
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { Predictor, SennitError } from "sennit";

const [symbolPath, paramsPath, ...sizes] = process.argv.slice(2);
const [symbol, params] = [await readFile(symbolPath), await readFile(paramsPath)];
const shape = sizes.map(Number);
const options = { inputs: { data: shape } };
const length = shape.reduce((product, size) => product * size);
const data = Float32Array.from({ length }, (_, i) => (i % 17) / 17);
using predictor = await Predictor.create(symbol, params, options);

const commands = {
  predict(count) {
    for (let i = 0; i < count; i++) predictor.predict({ data });
  },
  async operate(count) {
    for (let i = 0; i < count; i++) {
      using another = await Predictor.create(symbol, params, options);
      try {
        another.predict({ data: data.subarray(1) });
        throw new Error("an input that is too short was accepted");
      } catch (error) {
        if (!(error instanceof SennitError)) throw error;
      }
    }
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [command, count] = line.split(" ");
  const start = performance.now();
  await commands[command](Number(count));
  console.log((performance.now() - start) / 1000);
}
