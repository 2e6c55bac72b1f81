// Turns a photo into what the model was trained on: a light object that fills a black square.

export const SIDE = 28;

/** Red, green, blue and alpha for each pixel, as in an ImageData. */
export interface Picture {
  data: ArrayLike<number>;
  width: number;
  height: number;
}

interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

// Of the 255 levels, a difference from the background below this is noise or shadow.
const LEAST_CONTRAST = 4;

function quantile(values: number[], share: number): number {
  return values.sort((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? 0;
}

function borderOf({ width, height }: Picture): number[] {
  const pixels: number[] = [];
  for (let x = 0; x < width; x++) pixels.push(x, (height - 1) * width + x);
  for (let y = 0; y < height; y++) pixels.push(y * width, y * width + width - 1);
  return pixels;
}

/** How far each pixel is from the background, whose colour is that of most of the border. */
function contrastOf(picture: Picture): Float32Array {
  const at = (pixel: number, channel: number): number => picture.data[4 * pixel + channel] ?? 0;
  const border = borderOf(picture);
  const onBorder = (channel: number): number[] => border.map((pixel) => at(pixel, channel));
  const usual = (channel: number): number => quantile(onBorder(channel), 0.5);
  // A cut-out that is trimmed to its object leaves little of the border transparent.
  const isCutOut = quantile(onBorder(3), 0.1) < 128;
  // A cut-out stands against a colour beyond white, so that even a white shirt shows.
  const background = [0, 1, 2].map((channel) => (isCutOut ? 320 : usual(channel)));
  const contrast = Float32Array.from({ length: picture.width * picture.height }, (_, pixel) => {
    const distance = Math.hypot(...background.map((level, channel) => at(pixel, channel) - level));
    return (distance / Math.sqrt(3)) * (at(pixel, 3) / 255);
  });
  // The object may touch the border, so only its calmer half tells how uneven the background is.
  const unevenness = quantile(
    border.map((pixel) => contrast[pixel] ?? 0),
    0.5,
  );
  const floor = LEAST_CONTRAST + (isCutOut ? 0 : 3 * unevenness);
  return contrast.map((value) => (value > floor ? value : 0));
}

/** Rows and columns that hold only a few specks do not count. */
function boxAround(contrast: Float32Array, width: number): Box | undefined {
  const rows = new Float32Array(contrast.length / width);
  const columns = new Float32Array(width);
  contrast.forEach((value, pixel) => {
    const [y, x] = [Math.floor(pixel / width), pixel % width];
    rows[y] = (rows[y] ?? 0) + value;
    columns[x] = (columns[x] ?? 0) + value;
  });
  const extent = (sums: Float32Array): [number, number] => {
    const least = 0.02 * Math.max(...sums);
    const first = sums.findIndex((sum) => sum > least);
    return [first, sums.findLastIndex((sum) => sum > least) + 1 - first];
  };
  const [[top, height], [left, boxWidth]] = [extent(rows), extent(columns)];
  return top < 0 ? undefined : { left, top, width: boxWidth, height };
}

/** The pixels from `first` up to `end` that a stretch covers, each with the length covered. */
function covered(start: number, length: number, first: number, end: number): [number, number][] {
  const parts: [number, number][] = [];
  for (let i = Math.max(Math.floor(start), first); i < Math.min(start + length, end); i++) {
    parts.push([i, Math.min(i + 1, start + length) - Math.max(i, start)]);
  }
  return parts;
}

/** SIDE x SIDE values from 0 to 1, or nothing if the picture shows no object. */
export function toSample(picture: Picture): Float32Array | undefined {
  const contrast = contrastOf(picture);
  const box = boxAround(contrast, picture.width);
  if (box === undefined) return undefined;
  const step = Math.max(box.width, box.height) / SIDE;
  const along = (first: number, size: number, cell: number): [number, number][] =>
    covered(
      first + (cell - Math.floor((SIDE - size / step) / 2)) * step,
      step,
      first,
      first + size,
    );
  const sample = Float32Array.from({ length: SIDE * SIDE }, (_, cell) => {
    let sum = 0;
    for (const [y, height] of along(box.top, box.height, Math.floor(cell / SIDE))) {
      for (const [x, width] of along(box.left, box.width, cell % SIDE)) {
        sum += (contrast[y * picture.width + x] ?? 0) * height * width;
      }
    }
    return sum;
  });
  const brightest = Math.max(...sample);
  return sample.map((value) => value / brightest);
}
