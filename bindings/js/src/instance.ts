// Compiles the WebAssembly module once, and holds the instance that predictors share.
import { SennitError } from "./errors.js";
import { asBytes, read } from "./files.js";
import { Library } from "./library.js";
import start from "./sennit.js";
import type { Bytes } from "./types.js";

type Source = string | URL | Bytes | WebAssembly.Module;

let compiled: WebAssembly.Module | undefined;
let starting: Promise<Library> | undefined;

async function compile(source: Source): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  const isLocation = typeof source === "string" || source instanceof URL;
  const bytes = isLocation ? await read(source) : asBytes(source as Bytes, "the module").slice();
  return WebAssembly.compile(bytes);
}

async function instantiate(source: Source): Promise<Library> {
  const module = await compile(source);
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
    starting = undefined;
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
 *   lie beside the package's scripts. It must be given before the first predictor is made.
 */
export async function init(wasm?: string | URL | Bytes | WebAssembly.Module): Promise<void> {
  if (wasm === undefined) return withLibrary(() => undefined);
  if (starting !== undefined) throw new SennitError("the WebAssembly module is already loaded");
  await begin(wasm);
}
