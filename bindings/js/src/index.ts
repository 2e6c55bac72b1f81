export { SennitError } from "./errors.js";
export { init } from "./instance.js";
export { Predictor } from "./predictor.js";
export type { Bytes, Input, PredictorOptions, Shapes, Tensor } from "./types.js";
