// Drives a headless Chromium through its debugging pipe, and serves it one folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";

const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" };
const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  "--no-sandbox", // It cannot start as root or in most containers, and sees only our own page.
  "--disable-gpu",
  "--disable-dev-shm-usage",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-extensions",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** It sends no headers but the type, and that not even for the .wasm file. */
export async function serve(folder) {
  const server = createServer(async (request, response) => {
    const path = join(folder, new URL(request.url, "http://127.0.0.1").pathname);
    const contents = await readFile(path).catch(() => undefined);
    const type = TYPES[extname(path)] ?? "application/octet-stream";
    response.writeHead(contents ? 200 : 404, { "Content-Type": type }).end(contents);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { origin: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}

export async function openPage() {
  const profile = await mkdtemp(join(tmpdir(), "sennit-chromium-"));
  const browser = spawn("chromium", [...FLAGS, `--user-data-dir=${profile}`, "about:blank"], {
    stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  });
  await once(browser, "spawn");
  const exited = once(browser, "exit");
  const awaited = [];
  const exceptions = [];
  let unread = "";
  browser.stdio[4].setEncoding("utf8").on("data", (part) => {
    const texts = (unread + part).split("\0");
    unread = texts.pop();
    for (const message of texts.map((text) => JSON.parse(text))) {
      awaited[message.id]?.(message);
      if (message.method === "Runtime.exceptionThrown") exceptions.push(message.params);
    }
  });
  const sendTo = async (sessionId, method, params = {}) => {
    const { promise, resolve } = Promise.withResolvers();
    const id = awaited.push(resolve) - 1;
    browser.stdio[3].write(`${JSON.stringify({ id, sessionId, method, params })}\0`);
    const { result, error } = await Promise.race([promise, exited]);
    if (result === undefined) throw new Error(`${method}: ${error?.message ?? "Chromium ended"}`);
    return result;
  };

  const { targetId } = await sendTo(undefined, "Target.createTarget", { url: "about:blank" });
  const attachment = { targetId, flatten: true };
  const { sessionId } = await sendTo(undefined, "Target.attachToTarget", attachment);
  const send = (method, params) => sendTo(sessionId, method, params);
  await send("Runtime.enable");
  return {
    send,
    exceptions,
    /** Calls the function in the page. */
    async evaluate(work, ...values) {
      const expression = `(${work})(...${JSON.stringify(values)})`;
      const options = { expression, awaitPromise: true, returnByValue: true };
      const { result, exceptionDetails } = await send("Runtime.evaluate", options);
      if (exceptionDetails) throw new Error(result.description);
      return result.value;
    },
    async close() {
      await sendTo(undefined, "Browser.close").catch(() => browser.kill());
      await exited;
      await rm(profile, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
