// Fetches one scan's slices and their marks, keeps the recent ones, and turns pixels into grey.
const MOST_BYTES = 160 * 2 ** 20;
const MOST_MARKS = 200;

export class Slices {
  constructor(address) {
    this.address = address;
    this.planes = new Map();
    this.marked = new Map();
  }

  // The sharpest copy of the slice that has arrived, or else one whose long side is `side`.
  async pixels(z, side) {
    const known = this.planes.get(z);
    if (known?.side >= side) return known;
    const buffer = await (await this.get(`pixels/${z}/${side}`)).arrayBuffer();
    const [width, height, low, step] = new Float32Array(buffer, 0, 4);
    const plane = { side, width, height, low, step, values: new Uint16Array(buffer, 16) };
    if (this.planes.get(z)?.side >= side) return this.planes.get(z);
    this.planes.delete(z);
    this.planes.set(z, plane);
    let bytes = [...this.planes.values()].reduce((sum, other) => sum + other.values.byteLength, 0);
    for (const [oldest, other] of this.planes) {
      if (bytes <= MOST_BYTES) break;
      bytes -= other.values.byteLength;
      this.planes.delete(oldest);
    }
    return plane;
  }

  async marks(z, revision, withWash) {
    const key = `${z} ${revision} ${withWash}`;
    if (!this.marked.has(key)) {
      const { outlines, wash } = await (await this.get(`marks/${z}/${+withWash}`)).json();
      const image = wash && Object.assign(new Image(), { src: wash });
      await image?.decode();
      if (this.marked.size >= MOST_MARKS) this.marked.clear();
      this.marked.set(key, { outlines, wash: image });
    }
    return this.marked.get(key);
  }

  async get(path) {
    const response = await fetch(`${this.address}/${path}`).catch(() => {
      throw new Error("The server does not answer.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }
}

// Draws the plane on the canvas, with `low` black and `high` white.
export function toGrey(plane, [low, high], canvas) {
  const greys = new Uint8ClampedArray(2 ** 16);
  for (let level = 0; level < greys.length; level++) {
    greys[level] = (255 * (plane.low + level * plane.step - low)) / (high - low);
  }
  const image = new ImageData(plane.width, plane.height);
  const [rgba, values] = [new Uint32Array(image.data.buffer), plane.values];
  for (let index = 0; index < values.length; index++) rgba[index] = 0xff000000 | (0x010101 * greys[values[index]]);
  Object.assign(canvas, { width: plane.width, height: plane.height }).getContext("2d").putImageData(image, 0, 0);
}
