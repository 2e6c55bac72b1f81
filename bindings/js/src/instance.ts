// Compiles the WebAssembly module once, and holds the instance that predictors share.
import { SennitError } from "./errors.js";
import { asBytes, isLocation, read } from "./files.js";
import { kindOf } from "./kinds.js";
import { Library } from "./library.js";
import start from "./sennit.js";
import type { Bytes } from "./types.js";

type Source = string | URL | Bytes | WebAssembly.Module;

let requested: unknown;
let compiled: WebAssembly.Module | undefined;
let starting: Promise<Library> | undefined;

function isCompiled(source: Source): boolean {
  return kindOf(source) === "WebAssembly.Module";
}

async function compile(source: Source): Promise<WebAssembly.Module> {
  if (isCompiled(source)) return source;
  return WebAssembly.compile(isLocation(source) ? await read(source) : (source as BufferSource));
}

async function instantiate(source: Source): Promise<Library> {
  const module = await compile(source);
  if (!WebAssembly.Module.exports(module).some(({ name }) => name === "MXPredForward")) {
    throw new Error("it is not sennit.wasm");
  }
  const instance = await new Promise<WebAssembly.Instance>((resolve, reject) => {
    let made: WebAssembly.Instance;
    start({
      instantiateWasm(imports, receive) {
        WebAssembly.instantiate(module, imports)
          .then((result) => {
            made = result;
            receive(result);
          })
          .catch(reject);
      },
    }).then(() => resolve(made), reject);
  });
  compiled = module;
  return new Library(instance);
}

/** A failure is not remembered, so that a download can be tried again. */
function begin(source: Source): Promise<Library> {
  starting = instantiate(source).catch((cause: unknown) => {
    starting = requested = undefined;
    if (cause instanceof SennitError) throw cause;
    throw new SennitError(`cannot start the WebAssembly module: ${cause}`, { cause });
  });
  return starting;
}

/** Runs `work` on the shared instance, which is replaced first if it has crashed. */
export async function withLibrary<T>(work: (library: Library) => T): Promise<T> {
  for (;;) {
    const current = starting ?? begin(compiled ?? new URL("./sennit.wasm", import.meta.url));
    const library = await current;
    if (!library.hasCrashed) return work(library);
    if (starting === current) starting = undefined;
  }
}

/**
 * Loads the WebAssembly module ahead of the first predictor, which otherwise does so.
 *
 * @param wasm The location, the contents or the compiled form of `sennit.wasm`, if that does not
 *   lie beside the package's scripts. It must be given before the first predictor is made, and may
 *   be given again only if it is the same.
 */
export async function init(wasm?: string | URL | Bytes | WebAssembly.Module): Promise<void> {
  if (wasm === undefined) return withLibrary(() => undefined);
  const isBytes = !isLocation(wasm) && !isCompiled(wasm);
  const source = isBytes
    ? asBytes(wasm as Bytes, "a module that is no location and not compiled").slice()
    : wasm;
  const identity = isLocation(wasm) ? String(wasm) : wasm;
  if (starting === undefined) {
    requested = identity;
    await begin(source);
  } else if (identity === requested) {
    await withLibrary(() => undefined);
  } else {
    throw new SennitError("the WebAssembly module is already loaded from elsewhere");
  }
}
