const MOST_ZOOM = 24;
const CLOSE_UP = 2.5;
const MARGIN = 0.98;

// Where the scan lies in a pane. Scan coordinates are pixels from the top left; pane coordinates are CSS pixels.
export class Camera {
  constructor([, height, width], pixelMm) {
    Object.assign(this, { width, height, aspect: pixelMm ? pixelMm[1] / pixelMm[0] : 1, pane: [1, 1] });
    this.fit();
  }

  fit() {
    this.zoom = 1;
    this.centre = [this.width / 2, this.height / 2];
  }

  // Pane pixels for one scan pixel, across and down.
  get scale() {
    const across = this.zoom * MARGIN * Math.min(this.pane[0] / this.width, this.pane[1] / this.height / this.aspect);
    return [across, across * this.aspect];
  }

  toPane(point) {
    return point.map((at, axis) => (at - this.centre[axis]) * this.scale[axis] + this.pane[axis] / 2);
  }

  toScan(point) {
    return point.map((at, axis) => (at - this.pane[axis] / 2) / this.scale[axis] + this.centre[axis]);
  }

  centreOn([x, y]) {
    this.centre = [clamp(x, 0, this.width), clamp(y, 0, this.height)];
  }

  // Near enough to judge the box and see what is around it. A reader's own zoom is kept.
  closeUp({ x, y, width, height }) {
    if (this.zoom === 1) this.zoom = clamp(this.height / Math.max(width, height) / 5, 1, CLOSE_UP);
    if (this.zoom > 1) this.centreOn([x + width / 2, y + height / 2]);
  }

  pan(by) {
    this.centreOn(this.centre.map((at, axis) => at - by[axis] / this.scale[axis]));
  }

  // What is under the pane point `around` stays there.
  zoomBy(factor, around = this.pane.map((side) => side / 2)) {
    const held = this.toScan(around);
    this.zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    this.pan(this.toPane(held).map((at, axis) => around[axis] - at));
    if (this.zoom === 1) this.fit();
  }
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
