// Only compiled: what the types must allow, and what they must refuse.
import { init, Predictor, type PredictorOptions, SennitError, type Tensor } from "sennit";

await init(new URL("sennit.wasm", import.meta.url));
const options = { inputs: { data: [1, 3] }, outputs: ["dense0"] } as const;
options satisfies PredictorOptions;
using predictor = await Predictor.load("a.json", new URL("file:///a.params"), options);
const other: Predictor = await Predictor.create("{}", new ArrayBuffer(0), options);

const [first] = predictor.predict({ data: [1, 2, 3] });
first satisfies Tensor;
first.data satisfies Float32Array;
other.reshape({ data: first.shape }).predict({ data: first, more: new Uint8ClampedArray(4) });
predictor.outputNames satisfies readonly string[];
new SennitError("") satisfies Error;

// @ts-expect-error: the shapes are needed
Predictor.load("a.json", "a.params", {});
// @ts-expect-error: the parameters are no text
Predictor.create("{}", "", options);
// @ts-expect-error: values are flat
predictor.predict({ data: [[1, 2, 3]] });
// @ts-expect-error: values have a name
predictor.predict(new Float32Array(3));
// @ts-expect-error: shapes change by `reshape`
predictor.inputShapes.data = [2, 3];
// @ts-expect-error: the constructor is private
new Predictor();
