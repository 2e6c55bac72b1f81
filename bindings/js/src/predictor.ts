/// <reference lib="esnext.disposable" preserve="true" />
import { checkedOptions, checkedShapes, checkedValues, requireRecord } from "./arguments.js";
import { SennitError } from "./errors.js";
import { asBytes, read } from "./files.js";
import { withLibrary } from "./instance.js";
import { CPU, type Library, type Scratch } from "./library.js";
import type { Bytes, Input, PredictorOptions, Shapes, Tensor } from "./types.js";

interface Native {
  library: Library;
  handle: number;
}

const unclosed = new FinalizationRegistry<Native>(({ library, handle }) =>
  library.release("MXPredFree", handle),
);

/** The count, names, starts and sizes by which the C API takes shapes. */
function shapeArguments(scratch: Scratch, shapes: Shapes): number[] {
  const names = Object.keys(shapes);
  const starts = [0];
  const sizes: number[] = [];
  for (const shape of Object.values(shapes)) starts.push(sizes.push(...shape));
  return [names.length, scratch.names(names), scratch.words(starts), scratch.words(sizes)];
}

/** The JSON library takes memory even to free its tree, and would abort if there were none. */
function requireRoomToParse(library: Library, length: number): void {
  library.withScratch((scratch) => scratch.room(16 * length + 4096));
}

function listOutputs(library: Library, scratch: Scratch, json: number): string[] {
  const out = scratch.room(8);
  library.call("MXSymbolCreateFromJSON", json, out);
  const symbol = library.wordAt(out);
  try {
    library.call("MXSymbolListOutputs", symbol, out, out + 4);
    const names = library.wordsAt(library.wordAt(out + 4), library.wordAt(out));
    return names.map((name) => library.textAt(name));
  } finally {
    library.release("MXSymbolFree", symbol);
  }
}

/** A model that is ready to run on inputs of certain shapes. */
export class Predictor {
  /** The shapes of the inputs, by their names. */
  readonly inputShapes: Shapes;
  /** The model's outputs, or the option `outputs`, in the order in which {@link predict} gives them. */
  readonly outputNames: readonly string[];
  #native: Native | undefined;

  private constructor(native: Native, inputs: Shapes, outputNames: readonly string[]) {
    if (native?.library === undefined) {
      throw new TypeError("a Predictor is made by Predictor.load or Predictor.create");
    }
    this.inputShapes = inputs;
    this.outputNames = Object.freeze(outputNames);
    this.#native = native;
    unclosed.register(this, native, this);
    Object.freeze(this);
  }

  /**
   * Loads an exported model. Its files are given by URLs or, in Node, also by paths.
   *
   * @param symbol The location of `NAME-symbol.json`.
   * @param params That of `NAME-0000.params`, or of a `.npz` or `.safetensors` file.
   */
  static async load(
    symbol: string | URL,
    params: string | URL,
    options: PredictorOptions,
  ): Promise<Predictor> {
    const { inputs, outputs } = checkedOptions(options);
    const downloads = new AbortController();
    const files = await Promise.all([
      read(symbol, downloads.signal),
      read(params, downloads.signal),
      withLibrary(() => undefined),
    ]).finally(() => downloads.abort());
    return withLibrary((library) => Predictor.#make(library, files[0], files[1], inputs, outputs));
  }

  /**
   * Makes a predictor from the contents of a model's files, which must not change until the
   * promise has settled.
   */
  static async create(
    symbol: string | Bytes,
    params: Bytes,
    options: PredictorOptions,
  ): Promise<Predictor> {
    const { inputs, outputs } = checkedOptions(options);
    const json =
      typeof symbol === "string" ? symbol : asBytes(symbol, "a symbol that is no string");
    const weights = asBytes(params, "the parameters");
    return withLibrary((library) => Predictor.#make(library, json, weights, inputs, outputs));
  }

  static #make(
    library: Library,
    symbol: string | Uint8Array,
    params: Uint8Array,
    inputs: Shapes,
    outputs: string[],
  ): Predictor {
    return library.withScratch((scratch) => {
      const json = scratch.text(symbol, "the symbol");
      const out = scratch.room(4);
      const values = [
        ...[json, scratch.bytes(params), params.length, CPU, 0],
        ...shapeArguments(scratch, inputs),
        ...[outputs.length, scratch.names(outputs), out],
      ];
      requireRoomToParse(library, symbol.length);
      library.call("MXPredCreatePartialOut", ...values);
      const handle = library.wordAt(out);
      try {
        if (outputs.length === 0) requireRoomToParse(library, symbol.length);
        const names = outputs.length > 0 ? outputs : listOutputs(library, scratch, json);
        return new Predictor({ library, handle }, inputs, names);
      } catch (error) {
        library.release("MXPredFree", handle);
        throw error;
      }
    });
  }

  /** Whether {@link close} has been called. */
  get closed(): boolean {
    return this.#native === undefined;
  }

  /**
   * Runs the model on the calling thread.
   *
   * @param inputs The values of each of {@link inputShapes}.
   * @returns One tensor for each of {@link outputNames}. They are copies, and the caller's to keep.
   */
  predict(inputs: Readonly<Record<string, Input>>): [Tensor, ...Tensor[]] {
    const { library, handle } = this.#open();
    requireRecord(inputs, "the inputs", "{ data: values }");
    for (const name of Object.keys(inputs)) {
      if (!Object.hasOwn(this.inputShapes, name)) {
        const known = Object.keys(this.inputShapes).join(", ");
        throw new SennitError(`there is no input '${name}'; the predictor has: ${known}`);
      }
    }
    const given = Object.entries(this.inputShapes).map(([name, shape]) => {
      const input = Object.hasOwn(inputs, name) ? inputs[name] : undefined;
      if (input === undefined) throw new SennitError(`the input '${name}' is missing`);
      return { name, values: checkedValues(input, name, shape) };
    });
    for (const { name, values } of given) {
      library.withScratch((scratch) => {
        const key = scratch.text(name, "a name");
        library.call("MXPredSetInput", handle, key, scratch.bytes(values), values.length);
      });
    }
    library.call("MXPredForward", handle);
    return this.outputNames.map((_, index) => this.#output(index)) as [Tensor, ...Tensor[]];
  }

  /**
   * Makes a predictor for other shapes, which shares the weights. Inputs that are not named keep
   * their shapes. This one stays usable, and each is closed on its own.
   */
  reshape(inputs: Shapes): Predictor {
    const { library, handle } = this.#open();
    const changed = checkedShapes(inputs);
    return library.withScratch((scratch) => {
      const out = scratch.room(4);
      library.call("MXPredReshape", ...shapeArguments(scratch, changed), handle, out);
      const shapes = Object.freeze({ ...this.inputShapes, ...changed });
      return new Predictor({ library, handle: library.wordAt(out) }, shapes, this.outputNames);
    });
  }

  /** Frees the memory now, rather than at some collection. Closing again does nothing. */
  close(): void {
    const native = this.#native;
    this.#native = undefined;
    unclosed.unregister(this);
    native?.library.release("MXPredFree", native.handle);
  }

  /** Closes it at the end of a `using` declaration's block. */
  [Symbol.dispose](): void {
    this.close();
  }

  #open(): Native {
    if (this.#native === undefined) throw new SennitError("the predictor is closed");
    return this.#native;
  }

  #output(index: number): Tensor {
    const { library, handle } = this.#open();
    return library.withScratch((scratch) => {
      const out = scratch.room(8);
      library.call("MXPredGetOutputShape", handle, index, out, out + 4);
      const shape = library.wordsAt(library.wordAt(out), library.wordAt(out + 4));
      const count = shape.reduce((product, size) => product * size, 1);
      const values = scratch.room(4 * count);
      library.call("MXPredGetOutput", handle, index, values, count);
      return { data: library.floatsAt(values, count), shape };
    });
  }
}
