// Runs an exported model on one input: predict.mjs SYMBOL PARAMS INPUT OUTPUT N C H W
// INPUT and OUTPUT are files of raw float32 values.
import { readFile, writeFile } from "node:fs/promises";
import { Predictor } from "sennit";

const [symbol, params, input, output, ...sizes] = process.argv.slice(2);
const predictor = await Predictor.load(symbol, params, { inputs: { data: sizes.map(Number) } });
const data = new Float32Array(Uint8Array.from(await readFile(input)).buffer);
const [result] = predictor.predict({ data });
predictor.close();
await writeFile(output, result.data);
