import { Camera, clamp } from "./camera.js";
import { drawOutline, drawRuler, drawStroke, drawText, pathOf, rgb } from "./drawing.js";
import { Gestures } from "./gestures.js";
import { Slices, toGrey } from "./slices.js";
import { element, Widget } from "./widget.js";

const QUICK_SIDE = 600; // While scrolling. JPEG 2000 decodes a quarter of the size twelve times faster.
const SHARPEN_AFTER_MS = 120;
const ANSWER_MS = 4000;
const TOOLS = {
  move: ["Move", "Right-drag sets the window."],
  window: ["Window", "Drag for contrast and brightness."],
  click: ["Outline", "Click a mass; shift-click removes."],
  paint: ["Paint", "Drag to add to a mass on this slice."],
  erase: ["Erase", "Drag to erase on this slice."],
};

// Shows the `scene` that view.py describes. Scrolling, zooming and windowing never wait for Python's events.
export class ScanViewer extends Widget {
  static observedAttributes = ["scene", "empty"];

  constructor() {
    super(`
      <div class="viewer">
        <div class="toolbar">
          <span id="tools" class="group"></span>
          <span class="group">
            <button id="out" aria-label="Zoom out">−</button><button id="fit">Fit</button>
            <button id="in" aria-label="Zoom in">+</button>
          </span>
          <span id="layers"></span>
        </div>
        <div class="screen">
          <canvas tabindex="0" aria-label="The scan"></canvas>
          <p id="empty"></p><p class="error" role="alert" hidden></p>
        </div>
        <div class="depth">
          <div class="track"><div id="ticks"></div><input id="slice" type="range" min="0" aria-label="Slice"></div>
          <output></output>
        </div>
        <div class="foot">
          <p id="help"></p><button id="steps">Preprocessing</button>
          <label id="brush">Brush <input type="range" min="2" max="40" value="8"></label>
        </div>
      </div>`);
    Object.assign(this, { canvas: this.find("canvas"), grey: element("canvas"), tool: "move", layersOn: {} });
    this.listen();
    new ResizeObserver(() => this.moved()).observe(this.canvas);
  }

  attributeChangedCallback(name, _old, text) {
    if (name === "empty") this.find("#empty").textContent = text;
    else this.show(text ? JSON.parse(text) : null);
  }

  show(scene) {
    const isNew = scene?.address !== this.scene?.address;
    const refocused = isNew || scene?.focus.count !== this.scene?.focus.count;
    this.scene = scene;
    this.find(".viewer").classList.toggle("vacant", !scene);
    if (isNew) {
      this.shown = this.stroke = this.gestures.drag = null; // A stroke must not end on another scan.
      this.complain("");
      this.draw();
    }
    if (!scene) return;
    if (isNew) {
      this.slices = new Slices(scene.address);
      this.camera = new Camera(scene.shape, scene.pixel_mm);
      this.window = this.usualWindow();
      // Outlines that were hidden on the last scan would pass for none on this one.
      for (const { name, on } of scene.layers) this.layersOn[name] ||= on;
    }
    if (refocused) this.focusOn(scene.focus);
    this.layOut();
    this.load();
  }

  usualWindow() {
    const [low, high] = this.scene.window;
    return [low, high > low ? high : low + 1];
  }

  focusOn({ z, box }) {
    this.z = z;
    if (box) this.camera.closeUp(box);
  }

  layOut() {
    const { tools, layers, shape, styles } = this.scene;
    const offered = Object.keys(TOOLS).filter((name) => ["move", "window", ...tools].includes(name));
    if (!offered.includes(this.tool)) this.tool = "move";
    for (const { name, on } of layers) this.layersOn[name] ??= on;
    const toolButtons = offered.map((name) => toggle(TOOLS[name][0], name === this.tool, () => (this.tool = name)));
    const layerButtons = layers.map(({ name, colour }) =>
      toggle(name, this.layersOn[name], () => (this.layersOn[name] = !this.layersOn[name]), colour),
    );
    this.refill("#tools", toolButtons);
    this.refill("#layers", layerButtons);
    const marked = Object.values(styles).filter((style) => style.slices && this.layersOn[style.layer]);
    this.find("#ticks").replaceChildren(...marked.map((style) => tick(style, shape[0])));
    Object.assign(this.find("#slice"), { max: shape[0] - 1, value: this.z });
    this.find(".depth").hidden = shape[0] === 1;
    this.find("#steps").hidden = !tools.includes("steps");
    this.find("#brush").hidden = !this.isPainting;
    const wheel = shape[0] > 1 ? "Scroll: depth. Ctrl-scroll: zoom." : "Scroll to zoom.";
    this.find("#help").textContent = `${wheel} ${TOOLS[this.tool][1]}`;
    this.canvas.dataset.tool = this.tool;
  }

  // Keeps the keyboard's place among the buttons.
  refill(selector, buttons) {
    const holder = this.find(selector);
    const focused = [...holder.children].indexOf(this.shadowRoot.activeElement);
    holder.replaceChildren(...buttons);
    buttons[focused]?.focus();
  }

  get isPainting() {
    return this.tool === "paint" || this.tool === "erase";
  }

  // One request at a time, always for the latest slice, so that fast scrolling builds no queue.
  async load() {
    this.isStale = true;
    clearTimeout(this.sharpening);
    if (this.isLoading) return;
    this.isLoading = true;
    while (this.isStale && this.scene) {
      this.isStale = false;
      await this.fetch(Math.min(QUICK_SIDE, this.neededSide()));
    }
    this.isLoading = false;
    this.moved();
  }

  async fetch(side) {
    const { z, slices, scene } = this;
    const withWash = Boolean(this.layersOn[scene.wash_layer]);
    const wanted = `${z} ${scene.revision} ${withWash}`;
    try {
      const [plane, marks] = await Promise.all([slices.pixels(z, side), slices.marks(z, scene.revision, withWash)]);
      const isCurrent = () => wanted === `${this.z} ${this.scene.revision} ${Boolean(this.layersOn[scene.wash_layer])}`;
      if (scene.address !== this.scene?.address || (side > QUICK_SIDE && !isCurrent())) return;
      if (plane !== this.shown?.plane) this.isGreyStale = true;
      if (this.stroke?.isSent && scene.revision !== this.shown?.revision) this.stroke = null;
      this.shown = { z, plane, marks, revision: scene.revision };
      this.complain("");
      this.draw();
    } catch (error) {
      if (scene.address === this.scene?.address) this.complain(error.message);
    }
  }

  // The scan's own long side, halved for as long as the screen cannot tell.
  neededSide() {
    const whole = Math.max(...this.scene.shape.slice(1));
    const onScreen = whole * this.camera.scale[0] * devicePixelRatio;
    return Math.floor(whole / 2 ** Math.floor(Math.log2(Math.max(whole / Math.max(onScreen, QUICK_SIDE), 1))));
  }

  moved() {
    this.draw();
    clearTimeout(this.sharpening);
    this.sharpening = setTimeout(() => {
      if (this.scene && this.shown?.plane.side < this.neededSide()) this.fetch(this.neededSide());
    }, SHARPEN_AFTER_MS);
  }

  complain(text) {
    Object.assign(this.find(".error"), { hidden: !text, textContent: text });
  }

  goTo(z) {
    this.find("#slice").value = this.z = clamp(z, 0, this.scene.shape[0] - 1);
    this.load();
  }

  draw() {
    const { canvas, camera, shown, scene } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    if (!shown || !width) return delete canvas.dataset.shown;
    if (this.isGreyStale) toGrey(shown.plane, this.window, this.grey);
    this.isGreyStale = false;
    camera.pane = [width / scene.panes.length, height];
    const context = canvas.getContext("2d");
    scene.panes.forEach((title, pane) => {
      context.save();
      context.scale(devicePixelRatio, devicePixelRatio);
      context.translate(pane * camera.pane[0], 0);
      context.clip(new Path2D(`M0 0H${camera.pane[0] - 1}V${height}H0Z`));
      this.drawPane(context, pane);
      drawText(context, title, camera.pane[0] / 2, height - 12, "#fff", "center");
      context.restore();
    });
    this.find("output").textContent = `Slice ${shown.z} of 0–${scene.shape[0] - 1}`;
    canvas.dataset.shown = shown.z;
  }

  drawPane(context, pane) {
    const { camera, scene, shown, stroke } = this;
    const place = [...camera.toPane([0, 0]), camera.width * camera.scale[0], camera.height * camera.scale[1]];
    const isLast = pane === scene.panes.length - 1;
    context.drawImage(this.grey, ...place);
    if (isLast && shown.marks.wash && this.layersOn[scene.wash_layer]) context.drawImage(shown.marks.wash, ...place);
    for (const { key, polygons } of this.visibleOutlines(pane)) drawOutline(context, polygons, scene.styles[key], camera);
    if (stroke?.z === shown.z) drawStroke(context, stroke, camera);
    if (this.isPainting && this.pointer) drawStroke(context, this.newStroke(this.pointer), camera);
    if (isLast && scene.pixel_mm) drawRuler(context, scene.pixel_mm, camera);
  }

  visibleOutlines(pane) {
    return this.shown.marks.outlines.filter(({ key }) => {
      const style = this.scene.styles[key];
      return style?.panes.includes(pane) && this.layersOn[style.layer];
    });
  }

  listen() {
    const actions = {
      "#in": () => this.zoomBy(1.5),
      "#out": () => this.zoomBy(1 / 1.5),
      "#fit": () => this.zoomBy(0),
      "#steps": () => this.pick({ pick: "steps", z: this.shown.z }),
      "#tools": () => this.layOut(),
      "#layers": () => {
        this.layOut();
        this.load();
      },
    };
    for (const [selector, action] of Object.entries(actions)) this.find(selector).onclick = () => this.shown && action();
    this.find("#slice").oninput = ({ target }) => this.goTo(+target.value);
    this.gestures = new Gestures(this);
  }

  zoomBy(factor, around) {
    this.camera.zoomBy(factor, around);
    this.moved();
  }

  setWindow(window) {
    Object.assign(this, { window, isGreyStale: true });
    this.draw();
  }

  newStroke(point, pick = this.tool) {
    const radius = this.find("#brush input").value / this.camera.scale[0];
    return { pick, z: this.shown.z, radius, points: this.camera.toScan(point) };
  }

  // The stroke shows until the new outlines arrive. If none do, it must not pass for a change.
  awaitAnswer(stroke) {
    this.stroke = Object.assign(stroke, { isSent: true });
    this.draw();
    setTimeout(() => {
      if (this.stroke === stroke) this.stroke = null;
      this.draw();
    }, ANSWER_MS);
  }

  // The key of the numbered outline around a point of the pane.
  outlineAt(point) {
    const context = this.grey.getContext("2d");
    const isAround = ({ key, polygons }) =>
      this.scene.styles[key].label && context.isPointInPath(pathOf(polygons, this.camera), ...point);
    return this.visibleOutlines(0).find(isAround)?.key;
  }

  pick(detail) {
    super.pick({ ...detail, view: this.scene.id });
  }
}

function toggle(text, isOn, onclick, colour) {
  const button = element("button", { textContent: text, ariaPressed: String(isOn), onclick });
  if (colour) button.prepend(element("i", { className: "dot", style: `--colour: ${rgb(colour)}` }));
  return button;
}

function tick({ slices: [first, last], colour }, depth) {
  const [left, width] = [first, last - first].map((slices) => (100 * slices) / (depth - 1));
  return element("i", { style: `left: ${left}%; width: calc(${width}% + 8px); background: ${rgb(colour)}` });
}
