// Runs a model for each line of JSON from test_against_python.py, and answers with one.
import { createInterface } from "node:readline";
import { Predictor } from "sennit";

const fromText = (text) => Uint8Array.from(Buffer.from(text, "base64"));
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

async function answer({ symbol, params, inputs }) {
  const shapes = mapValues(inputs, ({ shape }) => shape);
  using predictor = await Predictor.load(symbol, params, { inputs: shapes });
  const values = mapValues(inputs, ({ data }) => new Float32Array(fromText(data).buffer));
  const outputs = predictor.predict(values).map(({ data, shape }) => ({
    data: Buffer.from(data.buffer).toString("base64"),
    shape,
  }));
  return { outputs };
}

for await (const line of createInterface({ input: process.stdin })) {
  const reply = await answer(JSON.parse(line)).catch((error) => ({ error: String(error) }));
  console.log(JSON.stringify(reply));
}
