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
