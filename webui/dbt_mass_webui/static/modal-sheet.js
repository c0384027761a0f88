import { Widget } from "./widget.js";

// Shows its children over the page until Python removes it.
export class ModalSheet extends Widget {
  constructor() {
    super("<dialog><slot></slot></dialog>");
    const dialog = this.find("dialog");
    dialog.onclose = () => this.pick({ pick: "close" });
    dialog.onclick = (event) => event.target === dialog && dialog.close();
  }

  connectedCallback() {
    this.find("dialog").showModal();
  }
}
