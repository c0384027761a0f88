import { Widget } from "./widget.js";

// The page's own address, with the annotator's key if it has one. Only the browser knows it for sure.
export class PageAddress extends Widget {
  constructor() {
    super(`<input class="address" readonly aria-label="Address for 3D Slicer">`);
    const field = this.find("input");
    field.value = (location.origin + location.pathname).replace(/\/$/, "");
    field.onfocus = () => field.select();
  }
}
