// Calls of the C API, and the memory that their arguments need.
import { SennitError } from "./errors.js";

/** Those that cmake/small_wasm.cmake exports, and that return 0 or -1. */
type FunctionName =
  | "MXPredCreatePartialOut"
  | "MXPredForward"
  | "MXPredFree"
  | "MXPredGetOutput"
  | "MXPredGetOutputShape"
  | "MXPredReshape"
  | "MXPredSetInput"
  | "MXStorageEmptyCache"
  | "MXSymbolCreateFromJSON"
  | "MXSymbolFree"
  | "MXSymbolListOutputs";
type ExportName = FunctionName | "MXGetLastError" | "malloc" | "free";
type Exports = Record<ExportName, (...values: number[]) => number> & { memory: WebAssembly.Memory };

export const CPU = 1;
/** The C API counts the bytes of a file with an int, and no array can have more. */
const MOST_BYTES = 2 ** 31 - 1;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/**
 * One instance of the WebAssembly module. Any call may grow its memory and so detach all views of
 * it, which is why none is kept or given out.
 */
export class Library {
  readonly #exports: Exports;
  #crash: unknown;

  constructor(instance: WebAssembly.Instance) {
    this.#exports = instance.exports as Exports;
  }

  /** A trap skips all destructors, so that nothing in the memory can be trusted afterwards. */
  get hasCrashed(): boolean {
    return this.#crash !== undefined;
  }

  call(name: FunctionName, ...values: number[]): void {
    if (this.#run(name, values) !== 0) {
      throw new SennitError(this.textAt(this.#run("MXGetLastError", [])));
    }
  }

  /** Frees a handle or memory. After a crash, the collector takes all of it. */
  release(name: "MXPredFree" | "MXSymbolFree" | "free", handle: number): void {
    if (!this.hasCrashed) this.#run(name, [handle]);
  }

  allocate(bytes: number): number {
    const attempt = (): number =>
      bytes > MOST_BYTES ? 0 : this.#run("malloc", [Math.max(bytes, 1)]);
    let address = attempt();
    if (address === 0) {
      this.call("MXStorageEmptyCache", CPU, 0);
      address = attempt();
    }
    if (address === 0) throw new SennitError(`out of memory: ${bytes} bytes are needed`);
    return address;
  }

  /** Runs `work` with memory that is freed when it ends. */
  withScratch<T>(work: (scratch: Scratch) => T): T {
    const scratch = new Scratch(this);
    try {
      return work(scratch);
    } finally {
      scratch.free();
    }
  }

  write(address: number, bytes: Uint8Array): void {
    new Uint8Array(this.#exports.memory.buffer, address, bytes.length).set(bytes);
  }

  wordAt(address: number): number {
    return new DataView(this.#exports.memory.buffer).getUint32(address, true);
  }

  wordsAt(address: number, count: number): number[] {
    return Array.from({ length: count }, (_, i) => this.wordAt(address + 4 * i));
  }

  floatsAt(address: number, count: number): Float32Array {
    return new Float32Array(this.#exports.memory.buffer, address, count).slice();
  }

  textAt(address: number): string {
    const bytes = new Uint8Array(this.#exports.memory.buffer, address);
    return decoder.decode(bytes.slice(0, bytes.indexOf(0)));
  }

  #run(name: ExportName, values: number[]): number {
    if (!this.hasCrashed) {
      try {
        return this.#exports[name](...values) >>> 0; // Addresses past 2 GiB arrive negative.
      } catch (error) {
        this.#crash = error;
      }
    }
    throw new SennitError(
      `the WebAssembly module has crashed (${this.#crash}); its predictors must be made again`,
      { cause: this.#crash },
    );
  }
}

/** Puts arguments into the module's memory, and returns their addresses. */
export class Scratch {
  readonly #library: Library;
  readonly #addresses: number[] = [];

  constructor(library: Library) {
    this.#library = library;
  }

  room(bytes: number): number {
    const address = this.#library.allocate(bytes);
    this.#addresses.push(address);
    return address;
  }

  bytes(values: ArrayBufferView, spare = 0): number {
    const address = this.room(values.byteLength + spare);
    if (values.byteLength > 0) {
      const { buffer, byteOffset, byteLength } = values;
      this.#library.write(address, new Uint8Array(buffer, byteOffset, byteLength));
    }
    return address;
  }

  words(values: readonly number[]): number {
    return this.bytes(Uint32Array.from(values));
  }

  /** `what` names the text for the error. */
  text(text: string | Uint8Array, what: string): number {
    const bytes = typeof text === "string" ? encoder.encode(text) : text;
    if (bytes.includes(0)) throw new SennitError(`${what} contains a null character`);
    const address = this.bytes(bytes, 1);
    this.#library.write(address + bytes.length, Uint8Array.of(0));
    return address;
  }

  names(names: readonly string[]): number {
    return this.words(names.map((name) => this.text(name, "a name")));
  }

  free(): void {
    for (const address of this.#addresses) this.#library.release("free", address);
  }
}
