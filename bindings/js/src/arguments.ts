// Checks what JavaScript's conversions would silently turn into something else.
import { SennitError } from "./errors.js";
import type { Input, PredictorOptions, Shapes } from "./types.js";

function isRecord(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return !(Symbol.iterator in value);
}

function isSize(size: unknown): boolean {
  return typeof size === "number" && Number.isInteger(size) && size >= 0;
}

export function requireRecord(value: unknown, name: string, example: string): void {
  if (!isRecord(value)) throw new TypeError(`${name} must be an object such as ${example}`);
}

/** A copy that cannot be changed. */
export function checkedShapes(shapes: Shapes): Shapes {
  requireRecord(shapes, "the shapes of the inputs", "{ data: [1, 3, 224, 224] }");
  const entries = Object.entries(shapes).map(([name, shape]) => {
    if (!Array.isArray(shape) || ![...shape].every(isSize)) {
      throw new TypeError(`the shape of '${name}' must be an array of integers, none negative`);
    }
    if (shape.some((size) => size >= 2 ** 32)) {
      throw new SennitError(`the shape [${shape}] of '${name}' is too large for an array`);
    }
    return [name, Object.freeze([...shape])];
  });
  return Object.freeze(Object.fromEntries(entries));
}

export function checkedOptions(options: PredictorOptions): { inputs: Shapes; outputs: string[] } {
  requireRecord(options, "the options", "{ inputs: { data: [1, 3, 224, 224] } }");
  const { inputs, outputs, ...others } = options;
  for (const name of Object.keys(others)) {
    throw new TypeError(`there is no option '${name}', only 'inputs' and 'outputs'`);
  }
  const areNames = Array.isArray(outputs) && [...outputs].every((name) => typeof name === "string");
  if (outputs !== undefined && !(areNames && outputs.length > 0)) {
    throw new TypeError("the option 'outputs' must be an array of one name or more");
  }
  return { inputs: checkedShapes(inputs), outputs: [...(outputs ?? [])] };
}

function asFloats(values: ArrayLike<number>, name: string): Float32Array {
  if (values instanceof Float32Array) return values;
  if (typeof values !== "object" || !isSize(values?.length)) {
    throw new TypeError(`the input '${name}' must be a typed array or an array of numbers`);
  }
  const areIntegers = values instanceof Int32Array || values instanceof Uint32Array;
  const floats = new Float32Array(values.length);
  for (let i = 0; i < floats.length; i++) {
    const value = values[i];
    if (typeof value !== "number") {
      throw new TypeError(`element ${i} of the input '${name}' is not a number`);
    }
    floats[i] = value;
    if (areIntegers && floats[i] !== value) {
      throw new SennitError(`float32 cannot hold the integer ${value} of the input '${name}'`);
    }
  }
  return floats;
}

/** The C API checks the number of the values. */
export function checkedValues(input: Input, name: string, shape: readonly number[]): Float32Array {
  if (typeof input !== "object" || input === null || "length" in input) {
    return asFloats(input, name);
  }
  if (!Array.isArray(input.shape)) {
    throw new TypeError(`the input '${name}' must be an array, or have 'data' and 'shape'`);
  }
  if (String(input.shape) !== String(shape)) {
    throw new SennitError(`the input '${name}' has the shape [${shape}], not [${input.shape}]`);
  }
  return asFloats(input.data, name);
}
