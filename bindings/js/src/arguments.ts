// Checks what JavaScript's conversions would silently turn into something else.
import { SennitError } from "./errors.js";
import { kindOf } from "./kinds.js";
import type { Input, PredictorOptions, Shapes } from "./types.js";

function isSize(size: unknown): boolean {
  return typeof size === "number" && Number.isInteger(size) && size >= 0;
}

export function requireRecord(value: unknown, name: string, example: string): void {
  if (kindOf(value) !== "Object" || Symbol.iterator in (value as object)) {
    throw new TypeError(`${name} must be an object such as ${example}; found ${kindOf(value)}`);
  }
}

function requireShape(shape: unknown, name: string): void {
  if (!Array.isArray(shape) || ![...shape].every(isSize)) {
    throw new TypeError(`the shape of '${name}' must be an array of integers, none negative`);
  }
}

/** A copy that cannot be changed. */
export function checkedShapes(shapes: Shapes): Shapes {
  requireRecord(shapes, "the shapes of the inputs", "{ data: [1, 3, 224, 224] }");
  const entries = Object.entries(shapes).map(([name, shape]) => {
    requireShape(shape, name);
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
  const areIntegers = ["Int32Array", "Uint32Array"].includes(kindOf(values));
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
  if (typeof input !== "object" || input === null) return asFloats(input, name);
  if (!("shape" in input)) {
    if ("length" in input) return asFloats(input, name);
    throw new TypeError(`the input '${name}' must be an array, or have 'data' and 'shape'`);
  }
  // Other libraries' tensors have strides, offsets or layouts, which change what `data` means.
  for (const key of Object.keys(input)) {
    if (key !== "data" && key !== "shape") {
      throw new TypeError(`the input '${name}' may have only 'data' and 'shape', not '${key}'`);
    }
  }
  requireShape(input.shape, name);
  if (String(input.shape) !== String(shape)) {
    throw new SennitError(`the input '${name}' has the shape [${shape}], not [${input.shape}]`);
  }
  return asFloats(input.data, name);
}
