import { Predictor } from "sennit";
import { SIDE, toSample } from "./sample.js";

const CLASSES = [
  "T-shirt",
  "Trousers",
  "Pullover",
  "Dress",
  "Coat",
  "Sandal",
  "Shirt",
  "Sneaker",
  "Bag",
  "Ankle boot",
];
// Larger pictures are scaled down first.
const LONGEST_SIDE = 560;

function find<T extends Element = HTMLElement>(selector: string, root: ParentNode = document): T {
  const element = root.querySelector<T>(selector);
  if (element === null) throw new Error(`the page lacks ${selector}`);
  return element;
}

function contextOf(selector: string): CanvasRenderingContext2D {
  const context = find<HTMLCanvasElement>(selector).getContext("2d", { willReadFrequently: true });
  if (context === null) throw new Error("this browser cannot draw");
  return context;
}

const rows = CLASSES.map((name) => {
  const row = find("li", find<HTMLTemplateElement>("#row").content).cloneNode(true) as HTMLElement;
  find(".name", row).textContent = name;
  return find("#classes").appendChild(row);
});

function show(state: string, answer: string, detail: string, shares: number[] = []): void {
  document.body.dataset.state = state;
  find("#answer").textContent = answer;
  find("#detail").textContent = detail;
  rows.forEach((row, i) => {
    const share = shares[i];
    row.style.setProperty("--share", `${100 * (share ?? 0)}%`);
    row.classList.toggle("best", CLASSES[i] === answer);
    find(".share", row).textContent = share === undefined ? "" : `${Math.round(100 * share)}%`;
  });
}

function showFailure(title: string, error: unknown): void {
  contextOf("#sample").reset();
  show("failed", title, error instanceof Error ? error.message : String(error));
}

function asElement(file: File): Promise<HTMLImageElement> {
  const image = new Image();
  return new Promise<HTMLImageElement>((resolve, reject) => {
    image.onload = () => resolve(image);
    image.onerror = reject;
    image.src = URL.createObjectURL(file);
  }).finally(() => URL.revokeObjectURL(image.src));
}

/** Only an element reads SVG, but it would also take half of a photo for the whole. */
function decode(file: File): Promise<HTMLImageElement | ImageBitmap> {
  return (file.type === "image/svg+xml" ? asElement(file) : createImageBitmap(file)).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read.`);
  });
}

function drawPicture(image: HTMLImageElement | ImageBitmap): ImageData {
  const context = contextOf("#picture");
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const [width, height] = [Math.ceil(scale * image.width), Math.ceil(scale * image.height)];
  Object.assign(context.canvas, { width, height });
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, width, height);
  if (image instanceof ImageBitmap) image.close();
  return context.getImageData(0, 0, width, height);
}

function drawSample(sample: Float32Array): void {
  const grey = Array.from(sample).flatMap((value) => [255 * value, 255 * value, 255 * value, 255]);
  contextOf("#sample").putImageData(new ImageData(Uint8ClampedArray.from(grey), SIDE), 0, 0);
}

function softmax(scores: Float32Array): number[] {
  const highest = Math.max(...scores);
  const weights = Array.from(scores, (score) => Math.exp(score - highest));
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

const model = Predictor.load("lenet-symbol.json", "lenet-0000.params", {
  inputs: { data: [1, 1, SIDE, SIDE] },
}).then((predictor) => {
  predictor.predict({ data: new Float32Array(SIDE * SIDE) }); // The first call compiles.
  return predictor;
});
model.then(
  () => show("ready", "Ready", "Waiting for a picture."),
  (error) => showFailure("The model did not load", error),
);

let latest: File | undefined;

async function classify(file: File | undefined): Promise<void> {
  latest = file;
  try {
    const predictor = await model;
    if (file === undefined)
      throw new Error("That was no file. Copy the picture itself, or save it and drop that.");
    const image = await decode(file);
    if (file !== latest) return;
    const sample = toSample(drawPicture(image));
    if (sample === undefined) throw new Error("Nothing stands out from the background.");
    const start = performance.now();
    const [scores] = predictor.predict({ data: sample });
    const time = (performance.now() - start).toFixed(1);
    const shares = softmax(scores.data);
    const best = Math.max(...shares);
    const detail = `${Math.round(100 * best)}% sure, in ${time} ms`;
    drawSample(sample);
    show("answered", CLASSES[shares.indexOf(best)] ?? "", detail, shares);
  } catch (error) {
    if (file === latest) showFailure("No answer", error);
  }
}

const target = find("#target");
const chooser = find<HTMLInputElement>("#chooser");
chooser.addEventListener("change", () => {
  const file = chooser.files?.[0];
  chooser.value = ""; // So that the same file can be chosen again.
  if (file !== undefined) classify(file);
});
// The whole page takes drops, as the browser would leave it for a picture that missed the target.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  target.classList.add("awaiting");
});
document.addEventListener("dragleave", () => target.classList.remove("awaiting"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  target.classList.remove("awaiting");
  classify(event.dataTransfer?.files[0]);
});
document.addEventListener("paste", (event) => classify(event.clipboardData?.files[0]));
