// An element with a shadow root, which Gradio leaves alone when it updates the HTML around it.
export class Widget extends HTMLElement {
  constructor(markup) {
    super();
    const sheets = ["common.css", "widgets.css"].map(
      (name) => `<link rel="stylesheet" href="${new URL(name, import.meta.url)}">`,
    );
    this.attachShadow({ mode: "open" }).innerHTML = `${sheets.join("")}<div class="own" hidden>${markup}</div>`;
    this.find = (selector) => this.shadowRoot.querySelector(selector);
  }

  pick(detail) {
    this.dispatchEvent(new CustomEvent("pick", { detail, bubbles: true }));
  }
}

export function element(tag, properties = {}) {
  return Object.assign(document.createElement(tag), properties);
}
