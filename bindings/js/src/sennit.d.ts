// The types of the loader that Emscripten generates.

interface Settings {
  instantiateWasm(
    imports: WebAssembly.Imports,
    receive: (instance: WebAssembly.Instance) => void,
  ): void;
}

export default function start(settings: Settings): Promise<unknown>;
