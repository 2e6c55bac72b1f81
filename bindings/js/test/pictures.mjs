// Fashion-MNIST's test images, and photos staged from them.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { crc32, deflateSync, gunzipSync } from "node:zlib";

function readIdx(name, headerSize) {
  const homes = [process.env.MXNET_HOME ?? join(homedir(), ".mxnet"), "/usr/share"];
  const paths = homes.map((home) => join(home, "datasets/fashion-mnist", name));
  return gunzipSync(readFileSync(paths.find(existsSync) ?? paths[0])).subarray(headerSize);
}

const images = readIdx("t10k-images-idx3-ubyte.gz", 16);
export const labels = readIdx("t10k-labels-idx1-ubyte.gz", 8);
export const pixelsOf = (index) => images.subarray(784 * index, 784 * (index + 1));

const SCENE = { width: 130, height: 100, scale: 3, left: 9, top: 11, grain: 2 };
/** Colours have an alpha. Photos show the object off the centre, on a grainy background. */
export const SCENES = {
  original: { width: 28, height: 28, scale: 1, back: [0, 0, 0, 255], ink: [255, 255, 255, 255] },
  light: { ...SCENE, back: [238, 232, 220, 255], ink: [30, 45, 95, 255] },
  dark: { ...SCENE, back: [40, 55, 50, 255], ink: [250, 215, 120, 255] },
  cutOut: { ...SCENE, grain: 0, back: [150, 30, 30, 0], ink: [150, 30, 30, 255] },
};

export function stage(index, { width, height, scale, left = 0, top = 0, grain = 0, back, ink }) {
  const pixels = pixelsOf(index);
  const data = new Uint8ClampedArray(4 * width * height);
  let random = index + 1;
  for (let at = 0; at < width * height; at++) {
    const x = Math.floor(((at % width) - left) / scale);
    const y = Math.floor((Math.floor(at / width) - top) / scale);
    const share = x >= 0 && x < 28 && y >= 0 && y < 28 ? pixels[28 * y + x] / 255 : 0;
    random = (random * 48271) % 2147483647;
    for (let c = 0; c < 4; c++) {
      const noise = c < 3 ? (random % (2 * grain + 1)) - grain : 0;
      data[4 * at + c] = back[c] + share * (ink[c] - back[c]) + noise;
    }
  }
  return { data, width, height };
}

export function asPng({ data, width, height }) {
  const word = (value) => Buffer.from(Uint32Array.of(value).buffer).reverse();
  const chunk = (type, ...parts) => {
    const body = Buffer.concat([Buffer.from(type), ...parts]);
    return Buffer.concat([word(body.length - 4), body, word(crc32(body))]);
  };
  const row = (_, y) => Buffer.from([0, ...data.subarray(4 * width * y, 4 * width * (y + 1))]);
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", word(width), word(height), Buffer.of(8, 6, 0, 0, 0)),
    chunk("IDAT", deflateSync(Buffer.concat(Array.from({ length: height }, row)))),
    chunk("IEND"),
  ]);
}
