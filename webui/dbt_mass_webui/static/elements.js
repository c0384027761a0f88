// The page's own elements. Each tells Python what was picked by raising a "pick" event.
import { DropZone } from "./drop-zone.js";
import { ModalSheet } from "./modal-sheet.js";
import { PageAddress } from "./page-address.js";
import { ScanViewer } from "./scan-viewer.js";

customElements.define("drop-zone", DropZone);
customElements.define("modal-sheet", ModalSheet);
customElements.define("page-address", PageAddress);
customElements.define("scan-viewer", ScanViewer);

// A file dropped beside a zone would replace the page, and lose what is open.
for (const name of ["dragover", "drop"]) window.addEventListener(name, (event) => event.preventDefault());
