// Draws what lies over a slice. The context's origin is the top left of the pane.
export const rgb = (colour) => `rgb(${colour.join()})`;

export function pathOf(polygons, camera, closed = true) {
  const path = new Path2D();
  for (const flat of polygons) {
    for (let at = 0; at < flat.length; at += 2) path[at ? "lineTo" : "moveTo"](...camera.toPane(flat.slice(at, at + 2)));
    path.lineTo(...camera.toPane(closed ? flat.slice(0, 2) : flat.slice(-2)));
  }
  return path;
}

export function drawOutline(context, polygons, style, camera) {
  const path = pathOf(polygons, camera);
  Object.assign(context, { strokeStyle: "rgb(0 0 0 / 70%)", lineWidth: style.width, lineJoin: "round", lineCap: "round" });
  if (style.dashed) context.stroke(path); // Dark between the dashes, so that it shows on dense tissue too.
  context.strokeStyle = rgb(style.colour);
  context.setLineDash(style.dashed ? [3, 5] : []);
  context.stroke(path);
  context.setLineDash([]);
  if (style.label) {
    const [xs, ys] = [0, 1].map((axis) => polygons.flatMap((flat) => flat.filter((_, at) => at % 2 === axis)));
    const [x, y] = camera.toPane([Math.min(...xs), Math.min(...ys)]);
    drawText(context, style.label, x, y - 5, rgb(style.colour));
  }
}

// A brush stroke that the server has not yet drawn.
export function drawStroke(context, { points, radius, pick }, camera) {
  const strokeStyle = pick === "erase" ? "rgb(255 80 80 / 45%)" : "rgb(60 220 140 / 45%)";
  Object.assign(context, { strokeStyle, lineWidth: 2 * radius * camera.scale[0], lineJoin: "round", lineCap: "round" });
  const [x, y] = points;
  context.stroke(pathOf([[x + 0.01, y, ...points]], camera, false));
}

export function drawRuler(context, pixelMm, camera) {
  const perMm = camera.scale[0] / pixelMm[0];
  const length = [50, 20, 10, 5, 2, 1].find((mm) => mm * perMm <= 90) ?? 1;
  const [right, y] = [camera.pane[0] - 12, camera.pane[1] - 12];
  context.fillStyle = "#fff";
  context.fillRect(right - length * perMm, y, length * perMm, 2);
  drawText(context, `${length} mm`, right, y - 6, "#fff", "right");
}

export function drawText(context, text, x, y, colour, textAlign = "left") {
  const font = "600 13px system-ui, sans-serif";
  Object.assign(context, { font, textAlign, fillStyle: colour, strokeStyle: "#000", lineWidth: 3, lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
