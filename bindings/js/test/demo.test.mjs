import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Predictor } from "sennit";
import { openPage, serve } from "./chromium.mjs";
import { asPng, labels, pixelsOf, SCENES, stage } from "./pictures.mjs";

const DEMO = process.env.SENNIT_DEMO;
const { toSample } = await import(join(DEMO, "sample.js"));
const files = [join(DEMO, "lenet-symbol.json"), join(DEMO, "lenet-0000.params")];
const predictor = await Predictor.load(...files, { inputs: { data: [1, 1, 28, 28] } });

test("the model knows an object on any background about as well as in its data", (t) => {
  const COUNT = 300;
  const accuracy = (sampleOf) => {
    const right = labels.subarray(0, COUNT).filter((label, index) => {
      const [{ data }] = predictor.predict({ data: sampleOf(index) });
      return data.indexOf(Math.max(...data)) === label;
    });
    return right.length / COUNT;
  };
  const plain = accuracy((index) => Float32Array.from(pixelsOf(index), (level) => level / 255));
  assert.ok(plain > 0.8, `${plain}`);
  for (const [name, scene] of Object.entries(SCENES)) {
    const staged = accuracy((index) => toSample(stage(index, scene)));
    t.diagnostic(`${name}: ${staged.toFixed(3)}, against ${plain.toFixed(3)}`);
    assert.ok(staged > plain - 0.04, name);
  }
});

test("a cut-out may cover most of the border", () => {
  const isSolid = (pixel) => pixel % 28 < 14 || pixel < 14 * 28;
  const solid = Array.from({ length: 28 * 28 }, (_, pixel) => Number(isSolid(pixel)));
  const data = solid.flatMap((share) => [20, 90, 40, 255 * share]);
  assert.deepEqual([...toSample({ data, width: 28, height: 28 })], solid);
});

test("the page, in Chromium", { timeout: 600_000 }, async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "sennit-pictures-"));
  t.after(() => rm(folder, { recursive: true }));
  const server = await serve(DEMO);
  t.after(server.close);
  const page = await openPage();
  t.after(page.close);

  const shown = () =>
    page.evaluate(() => ({
      state: document.body?.dataset.state,
      answer: document.querySelector("#answer")?.textContent,
      detail: document.querySelector("#detail")?.textContent,
    }));
  const afterwards = async (act) => {
    await page.evaluate(() => document.body.removeAttribute("data-state"));
    await act();
    for (;;) {
      const now = await shown();
      if (now.state !== undefined && now.state !== "loading") return now;
      assert.deepEqual(page.exceptions, []);
      await setTimeout(50, undefined, { signal: t.signal });
    }
  };
  const saved = async (name, contents) => {
    await writeFile(join(folder, name), contents);
    return [join(folder, name)];
  };
  const drop = (paths) =>
    afterwards(async () => {
      const data = { items: [], files: paths, dragOperationsMask: 1 };
      for (const type of ["dragEnter", "dragOver", "drop"]) {
        await page.send("Input.dispatchDragEvent", { type, x: 300, y: 400, data });
      }
    });

  const screen = { width: 1100, height: 800, deviceScaleFactor: 1, mobile: false };
  await page.send("Emulation.setDeviceMetricsOverride", screen);
  const url = `${server.origin}/index.html`;
  assert.equal((await afterwards(() => page.send("Page.navigate", { url }))).state, "ready");

  await t.test("classifies a dropped photo", async () => {
    const scene = { ...SCENES.light, width: 640, height: 480, scale: 14, left: 150, top: 30 };
    const { answer } = await drop(await saved("boot.png", asPng(stage(0, scene))));
    assert.equal(answer, "Ankle boot");
    await page.evaluate(() => Promise.all(document.getAnimations().map((each) => each.finished)));
    const { data } = await page.send("Page.captureScreenshot");
    await writeFile(join(DEMO, "../screenshot.png"), data, "base64");
  });

  await t.test("says why it has no answer", async () => {
    const blank = stage(0, { ...SCENES.light, ink: SCENES.light.back });
    assert.match((await drop(await saved("blank.png", asPng(blank)))).detail, /Nothing stands out/);
    assert.match((await drop(await saved("a.txt", "text"))).detail, /a.txt is not a picture/);
    const whole = asPng(stage(0, SCENES.light));
    const half = whole.subarray(0, whole.length >> 1);
    assert.match((await drop(await saved("half.png", half))).detail, /half.png is not a picture/);
    const dot = asPng({ data: Uint8Array.of(9, 9, 9, 255), width: 1, height: 1 });
    assert.match((await drop(await saved("dot.png", dot))).detail, /Nothing stands out/);
    const showsSample = () =>
      document
        .querySelector("#sample")
        .getContext("2d")
        .getImageData(0, 0, 28, 28)
        .data.some(Boolean);
    assert.equal(await page.evaluate(showsSample), false);
  });

  await t.test("classifies a drawing", async () => {
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 30 30">
      <path d="M10 1h10l1 28h-4l-2-20-2 20h-4z" fill="navy"/></svg>`;
    assert.equal((await drop(await saved("trousers.svg", svg))).answer, "Trousers");
  });

  await t.test("classifies a pasted photo, which is large and lies on its side", async () => {
    const paste = async (png) => {
      const bitmap = await createImageBitmap(new Blob([Uint8Array.from(png)]));
      const context = new OffscreenCanvas(3000, 4000).getContext("2d");
      context.setTransform(0, -1, 1, 0, 0, 4000);
      context.drawImage(bitmap, 0, 0, 4000, 3000);
      const jpeg = await context.canvas.convertToBlob({ type: "image/jpeg" });
      const turnRight =
        "\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
      const exif = Uint8Array.from(turnRight, (letter) => letter.charCodeAt(0));
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([jpeg.slice(0, 2), exif, jpeg.slice(2)], "boot.jpg"));
      document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    };
    const png = [...asPng(stage(0, SCENES.light))];
    assert.equal((await afterwards(() => page.evaluate(paste, png))).answer, "Ankle boot");
  });

  await t.test("classifies a chosen file", async () => {
    const paths = await saved("trousers.png", asPng(stage(2, SCENES.cutOut)));
    const { result } = await page.send("Runtime.evaluate", { expression: "chooser" });
    const choice = { objectId: result.objectId, files: paths };
    const { answer } = await afterwards(() => page.send("DOM.setFileInputFiles", choice));
    assert.equal(answer, "Trousers");
  });

  await t.test("has the package as Node has it, in a worker too", async () => {
    const data = Array.from(pixelsOf(1), (level) => level / 255);
    const work = async (origin, data) => {
      const { Predictor } = await import(`${origin}/sennit/index.js`);
      const options = { inputs: { data: [1, 1, 28, 28] } };
      const load = (name) => Predictor.load(`${origin}/lenet-symbol.json`, origin + name, options);
      const [scores] = (await load("/lenet-0000.params")).predict({ data });
      const errors = [await load("/absent").catch(String), await load("/style.css").catch(String)];
      return { scores: [...scores.data], errors, crossOriginIsolated };
    };
    const inWorker = (code) =>
      new Promise((onmessage) => {
        const worker = new Worker(URL.createObjectURL(new Blob([code])));
        worker.onmessage = (event) => onmessage(event.data);
      });
    const call = `(${work})(...${JSON.stringify([server.origin, data])})`;
    for (const result of [
      await page.evaluate(work, server.origin, data),
      await page.evaluate(inWorker, `${call}.catch(String).then((result) => postMessage(result))`),
    ]) {
      assert.deepEqual(result.scores, [...predictor.predict({ data })[0].data]);
      assert.match(result.errors[0], /^SennitError: cannot read .*status 404/);
      assert.match(result.errors[1], /^SennitError: the parameters: .*not a list of arrays/);
      assert.equal(result.crossOriginIsolated, false);
    }
  });
  assert.deepEqual(page.exceptions, []);
});
