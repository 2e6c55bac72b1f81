import { SennitError } from "./errors.js";
import { kindOf } from "./kinds.js";
import type { Bytes } from "./types.js";

interface FileSystem {
  readFile(path: string | URL): Promise<Uint8Array<ArrayBuffer>>;
}

const host = globalThis as { process?: { versions?: { node?: string } } };

function isLocal(location: string | URL): boolean {
  if (host.process?.versions?.node === undefined) return false;
  return !/^(https?|data|blob):/i.test(String(location));
}

async function readLocal(location: string | URL): Promise<Uint8Array<ArrayBuffer>> {
  const name = "node:fs/promises"; // As a variable, it is hidden from bundlers.
  const files: FileSystem = await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
  return files.readFile(/^file:/i.test(String(location)) ? new URL(location) : location);
}

async function download(
  location: string | URL,
  signal: AbortSignal | null,
): Promise<Uint8Array<ArrayBuffer>> {
  const response = await fetch(location, { signal });
  if (!response.ok) throw new Error(`the server answered with status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** Node's `fetch` says only "fetch failed", and keeps the reason in the cause. */
function reasonFor(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause === undefined ? error.message : `${error.message}: ${reasonFor(error.cause)}`;
}

export function isLocation(value: unknown): value is string | URL {
  return typeof value === "string" || kindOf(value) === "URL";
}

/** Fetches a URL or, in Node, reads a path. `signal` ends a download. */
export async function read(
  location: string | URL,
  signal: AbortSignal | null = null,
): Promise<Uint8Array<ArrayBuffer>> {
  if (!isLocation(location)) {
    throw new TypeError("the location of a file must be a string or a URL");
  }
  try {
    return await (isLocal(location) ? readLocal(location) : download(location, signal));
  } catch (cause) {
    const reason = reasonFor(cause);
    throw new SennitError(`cannot read '${String(location).slice(0, 300)}': ${reason}`, { cause });
  }
}

/** A view of the same memory. */
export function asBytes(contents: Bytes, name: string): Uint8Array {
  if (ArrayBuffer.isView(contents)) {
    return new Uint8Array(contents.buffer, contents.byteOffset, contents.byteLength);
  }
  if (["ArrayBuffer", "SharedArrayBuffer"].includes(kindOf(contents))) {
    return new Uint8Array(contents);
  }
  throw new TypeError(`${name} must be an ArrayBuffer or a view of one`);
}
