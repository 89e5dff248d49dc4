// Volumes: their files, uploading, and the way to load a CSV file as a table.
import { failure, get, poll, query, quoteName, records } from "../lib/api.js";
import { csvLoader } from "../lib/csv-loader.js";
import { fill, h, icon, link, queryString, region } from "../lib/dom.js";
import { fileSize, grouped, moment } from "../lib/format.js";
import { listSchemas, nameTree } from "../lib/tree.js";
import {
  button,
  choice,
  confirmed,
  emptyState,
  errorBox,
  field,
  heading,
  listTable,
  problemArea,
} from "../lib/widgets.js";

const VOLUME_PARTS = 5; // in the path /Volumes/catalog/schema/volume, split at its slashes

const isCsv = (name) => /\.(csv|tsv|txt)(\.gz)?$/i.test(name);
const pathOf = (name) => `/Volumes/${name.replaceAll(".", "/")}`;
const open = (path) => location.assign(link("volumes", { path }));

// fetch() cannot tell how far an upload has come.
function send(file, path, replace, progress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `/api/volume${queryString({ path, replace })}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => {
      progress.value = loaded;
    };
    request.onerror = () => reject(new Error("The upload was refused or cut off."));
    request.onload = () =>
      request.status < 300 ? resolve() : reject(failure(request.response.error));
    request.send(file);
  });
}

async function createVolume(signal) {
  const schema = choice(
    (await listSchemas(signal)).map((name) => [name, name]),
    "main.default",
  );
  const name = h("input", { required: true });
  if (
    await confirmed(
      "New volume",
      [field("Name", name), field("Schema", schema)],
      "Create",
      "primary",
    )
  ) {
    const parts = [...schema.value.split("."), name.value.trim().toLowerCase()];
    await query("CREATE VOLUME IDENTIFIER(:volume)", { volume: quoteName(parts) });
    open(pathOf(parts.join(".")));
  }
}

function crumbs(path) {
  const parts = path.split("/");
  return parts.slice(1, -1).map((part, i) => {
    const href =
      i + 2 >= VOLUME_PARTS && link("volumes", { path: parts.slice(0, i + 2).join("/") });
    return ["/", href ? h("a", { href }, part) : part];
  });
}

function fileList({ files, total }, path, load) {
  if (!files.length)
    return emptyState("Upload", "This folder is empty", "Drop files here, or choose Upload.");
  const nameOf = ({ name, is_folder }) =>
    is_folder
      ? h(
          "a",
          { class: "named", href: link("volumes", { path: `${path}/${name}` }) },
          icon("Folder"),
          name,
        )
      : h("span", { class: "named" }, icon("FileText"), name);
  const loadButton = ({ name, is_folder }) =>
    !is_folder && isCsv(name) && button("Load as table", () => load(name), { kind: "plain" });
  const columns = [
    ["Name", nameOf],
    ["Size", (file) => !file.is_folder && fileSize(file.size), "number"],
    ["Modified", (file) => moment(file.modified)],
    ["", loadButton, "number"],
  ];
  return [
    listTable(columns, files),
    total > files.length &&
      h("p", { class: "note" }, `The newest ${grouped(files.length)} of ${grouped(total)}.`),
  ];
}

function folderView(path, signal, newVolume) {
  const problem = problemArea();
  const uploads = h("div", { class: "stack" });
  const loader = h("div", { class: "stack" });
  const load = (name) =>
    fill(
      loader,
      csvLoader(`${path}/${name}`, signal, () => fill(loader)),
    );
  const list = region((folder) => fileList(folder, path, load), { class: "card" });
  let taken = new Set();

  async function upload(file) {
    const replace = taken.has(file.name);
    const warning = h(
      "p",
      {},
      "A pipeline that has loaded the old file does not read the new one.",
    );
    if (replace && !(await confirmed(`Replace ${file.name}?`, warning, "Replace"))) return false;
    const progress = h("progress", { max: file.size || 1 });
    const row = h("label", { class: "card upload" }, file.name, progress);
    uploads.append(row);
    try {
      await send(file, `${path}/${file.name}`, replace, progress);
      row.remove();
      return true;
    } catch (error) {
      row.replaceWith(errorBox(error, `${file.name} was not uploaded`));
      return false;
    }
  }

  async function uploadAll(files) {
    for (const old of uploads.querySelectorAll(".error")) old.remove();
    for (const file of files) {
      const arrived = await upload(file);
      refreshNow();
      if (arrived && files.length === 1 && isCsv(file.name)) load(file.name);
    }
  }

  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.addEventListener("change", () => {
    uploadAll([...picker.files]);
    picker.value = "";
  });
  const ondrag = (event) => {
    event.preventDefault();
    list.classList.toggle("target", event.type === "dragover");
    if (event.type === "drop") uploadAll([...event.dataTransfer.files]);
  };

  async function refresh() {
    const folder = await get("volume", { path }, signal);
    taken = new Set(folder.files.map((file) => file.name));
    list.show(folder);
    return 3;
  }
  const refreshNow = poll(signal, refresh, problem.report);
  const actions = [
    newVolume,
    picker,
    button("Upload", () => picker.click(), { icon: "Upload", kind: "primary" }),
  ];
  return h(
    "div",
    { class: "stack", ondragover: ondrag, ondragleave: ondrag, ondrop: ondrag },
    heading(path.split("/").at(-1), { above: crumbs(path), actions }),
    problem,
    uploads,
    loader,
    list,
  );
}

export default async function ({ root, params, signal }) {
  const volumes = await records(
    `SELECT concat_ws('.', volume_catalog, volume_schema) AS parent, volume_name AS label,
       concat_ws('.', volume_catalog, volume_schema, volume_name) AS name
     FROM system.information_schema.volumes ORDER BY name`,
    {},
    signal,
  );
  const newVolume = button("New volume", () => createVolume(signal), { icon: "Plus" });
  if (!volumes.length) {
    const nothing = emptyState(
      "HardDrive",
      "No volumes yet",
      "A volume holds the files that pipelines read.",
    );
    root.append(heading("Volumes", { actions: newVolume }), h("div", { class: "card" }, nothing));
    return;
  }
  const path = params.path?.replace(/\/$/, "") ?? pathOf(volumes[0].name);
  const tree = nameTree(
    "volumes",
    volumes,
    ({ name }) => open(pathOf(name)),
    () => icon("HardDrive"),
  );
  tree.mark(path.split("/").slice(2, VOLUME_PARTS).join("."));
  root.append(h("div", { class: "split" }, tree, folderView(path, signal, newVolume)));
}
