import { Widget } from "./widget.js";

// Takes files or whole folders, and uploads them together under their own paths.
// A further drop replaces one that is on its way, unless the zone is `whole`: then each must arrive, under the
// fields beside it as they stood when it was dropped.
export class DropZone extends Widget {
  static observedAttributes = ["label", "hint"];

  constructor() {
    super(`
      <div class="zone">
        <b class="label"></b><span class="hint quiet"></span>
        <p class="buttons"><button id="files">Choose files</button><button id="folder">Choose a folder</button></p>
        <progress hidden aria-label="Uploading"></progress>
      </div>
      <p class="error" role="alert" hidden></p>
      <input type="file" multiple hidden><input type="file" webkitdirectory hidden>`);
    const zone = this.find(".zone");
    this.shadowRoot.querySelectorAll("input").forEach((input) => {
      this.find(input.webkitdirectory ? "#folder" : "#files").onclick = () => input.click();
      input.onchange = () => {
        this.send([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
        input.value = "";
      };
    });
    zone.ondragover = () => zone.classList.add("over");
    zone.ondragleave = () => zone.classList.remove("over");
  }

  get column() {
    return this.hasAttribute("whole") ? this.closest(".side") : null;
  }

  async take(dataTransfer) {
    this.find(".zone").classList.remove("over");
    const dropped = [...dataTransfer.items].filter((item) => item.kind === "file").map(filesOfItem);
    try {
      if (dropped.length) this.send((await Promise.all(dropped)).flat());
    } catch {
      this.say("Those files could not be read.");
    }
  }

  attributeChangedCallback(name, _old, text) {
    this.find(`.${name}`).textContent = text;
  }

  send(files) {
    const visible = files.filter(([, file]) => !file.name.startsWith("."));
    const limit = window.gradio_config.max_file_size ?? Infinity;
    if (this.column?.inert) return this.say("Those were dropped during another upload. Drop them again after it.");
    if (!visible.length) return this.finish("There is no file in that.");
    if (visible.reduce((sum, [, file]) => sum + file.size, 0) > limit) {
      return this.finish(`An upload may be ${Math.round(limit / 2 ** 20).toLocaleString("en")} MB at most.`);
    }
    const form = new FormData();
    for (const [path, file] of visible) form.append("files", file, path.replaceAll("%", "%25"));
    this.request?.abort();
    const request = (this.request = new XMLHttpRequest());
    const bar = this.find("progress");
    this.finish("");
    bar.hidden = false;
    if (this.column) this.column.inert = true;
    request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
    request.onerror = () => this.finish("The upload broke off. Is the server still running?");
    request.onload = () => {
      if (request.status !== 200) return this.finish(`The upload was refused: ${request.responseText}.`);
      this.finish(this.find(".error").textContent);
      this.pick({ upload: JSON.parse(request.responseText)[0] });
    };
    request.open("POST", "gradio_api/upload");
    request.send(form);
  }

  finish(error) {
    Object.assign(this.find("progress"), { hidden: true, value: 0 });
    if (this.column) this.column.inert = false;
    this.say(error);
  }

  say(error) {
    Object.assign(this.find(".error"), { hidden: !error, textContent: error });
  }
}

function filesOfItem(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  return entry?.isDirectory ? filesUnder(entry) : [[file.name, file]];
}

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))]];
  const [reader, found] = [entry.createReader(), []];
  // A reader gives a hundred entries at a time.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) found.push(...batch);
  return (await Promise.all(found.map(filesUnder))).flat();
}
