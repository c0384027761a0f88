import { clamp } from "./camera.js";

const WHEEL_STEP = 40;
const STILL = 5; // pixels that a click may wander
const SLICE_KEYS = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, PageUp: -10, PageDown: 10 };
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

// What the mouse and the keyboard do on a viewer's canvas.
export class Gestures {
  constructor(viewer) {
    Object.assign(this, { viewer, wheeled: 0 });
    for (const name of ["wheel", "keydown", "pointerdown", "pointermove", "pointerup", "pointerleave", "dblclick"]) {
      viewer.canvas.addEventListener(name, (event) => viewer.shown && this[name](event), { passive: false });
    }
    viewer.canvas.onpointercancel = () => (this.drag = viewer.stroke = null);
    viewer.canvas.oncontextmenu = (event) => event.preventDefault();
  }

  inPane(event) {
    return [event.offsetX % this.viewer.camera.pane[0], event.offsetY];
  }

  wheel(event) {
    const { viewer } = this;
    event.preventDefault();
    const turned = event.deltaY * (event.deltaMode ? WHEEL_STEP : 1);
    if (event.ctrlKey || event.metaKey || viewer.scene.shape[0] === 1) {
      return viewer.zoomBy(Math.exp(-clamp(turned, -25, 25) / 120), this.inPane(event));
    }
    // A mouse's notch is one slice, and a touchpad's small steps add up to one.
    if (Math.abs((this.wheeled += turned)) >= WHEEL_STEP) {
      viewer.goTo(viewer.z + Math.sign(this.wheeled));
      this.wheeled = 0;
    }
  }

  keydown(event) {
    const [step, factor] = [SLICE_KEYS[event.key], ZOOM_KEYS[event.key]];
    if (event.ctrlKey || event.metaKey || !(step || factor)) return;
    event.preventDefault();
    if (step) this.viewer.goTo(this.viewer.z + step);
    else this.viewer.zoomBy(factor);
  }

  dblclick() {
    const { viewer } = this;
    if (viewer.tool === "window") viewer.setWindow(viewer.usualWindow());
    if (viewer.tool === "move") viewer.zoomBy(0);
  }

  pointerdown(event) {
    const { viewer } = this;
    viewer.canvas.setPointerCapture(event.pointerId);
    const stroke = event.button === 0 && viewer.isPainting ? viewer.newStroke(this.inPane(event)) : null;
    const action = [viewer.tool, "move", "window"][event.button];
    this.drag = { action, stroke, last: [event.clientX, event.clientY], travelled: 0, button: event.button };
    viewer.stroke = stroke ?? viewer.stroke;
  }

  pointermove(event) {
    const { drag, viewer } = this;
    viewer.pointer = [event.offsetX, event.offsetY];
    if (!drag) return viewer.isPainting && viewer.draw();
    const by = [event.clientX - drag.last[0], event.clientY - drag.last[1]];
    Object.assign(drag, { last: [event.clientX, event.clientY], travelled: drag.travelled + Math.hypot(...by) });
    if (drag.action === "window") {
      const [low, high] = viewer.window;
      const middle = (low + high) / 2 + ((high - low) * by[1]) / 400;
      const half = ((high - low) / 2) * Math.exp(-by[0] / 200);
      return viewer.setWindow([middle - half, middle + half]);
    }
    if (drag.stroke) drag.stroke.points.push(...viewer.camera.toScan(viewer.pointer));
    else if (viewer.camera.zoom > 1) viewer.camera.pan(by);
    viewer.draw();
  }

  pointerup(event) {
    const { drag, viewer } = this;
    this.drag = null;
    if (drag?.stroke) {
      viewer.pick(drag.stroke);
      viewer.awaitAnswer(drag.stroke);
    } else if (drag?.button === 0 && drag.travelled < STILL && viewer.scene.tools.includes("click")) {
      this.click(this.inPane(event), event.shiftKey);
    }
  }

  click(point, remove) {
    const { viewer } = this;
    if (viewer.tool === "click") {
      const [x, y] = viewer.camera.toScan(point).map(Math.floor);
      viewer.pick({ pick: "click", x, y, z: viewer.shown.z, remove });
      viewer.awaitAnswer(viewer.newStroke(point, remove ? "erase" : "paint"));
    } else {
      const key = viewer.outlineAt(point);
      if (key) viewer.pick({ pick: "outline", key });
    }
  }

  pointerleave() {
    this.viewer.pointer = null;
    this.viewer.draw();
  }
}
