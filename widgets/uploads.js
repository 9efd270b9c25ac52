// Sends dropped or chosen files to Python in chunks, each acknowledged before the next is read.

// Jupyter's server drops a message of more than 10 MiB without a word.
const CHUNK_BYTES = 4 << 20;

export function acceptFiles(root, link) {
  // The whole panel takes a drop, since a file that misses its zone would replace the page.
  const zone = () => root.querySelector(".drop input");

  for (const name of ["dragenter", "dragover", "dragleave", "drop"]) {
    root.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      event.dataTransfer.dropEffect = zone() ? "copy" : "none";
      root.classList.toggle("dragging", name === "dragenter" || name === "dragover");
      if (name === "drop" && zone()) upload(link, zone().tree.key, [...event.dataTransfer.files]);
    });
  }

  root.addEventListener("change", ({ target }) => {
    if (target.type !== "file") return;
    upload(link, target.tree.key, [...target.files]);
    target.value = "";
  });
}

async function upload(link, key, files) {
  if (!files.length) return;
  const id = link.newId();
  link.uploads += 1;
  link.settle();
  const reason = await sendChunks(link, id, key, files);
  link.uploads -= 1;
  if (reason === null) link.progress("Reading the files");
  await link.ask(
    reason === null ? { kind: "event", event: "files", key, value: id } : { kind: "discard", upload: id, reason },
  );
}

/** Resolve with null if all arrived, else with what to tell the user, which is empty if Python has done so. */
async function sendChunks(link, id, key, files) {
  const total = files.reduce((sum, file) => sum + file.size, 0);
  let sent = 0;
  for (const [number, file] of files.entries()) {
    const about = { kind: "chunk", key, upload: id, file: number, name: file.name, modified: file.lastModified / 1000 };
    for (let offset = 0; offset === 0 || offset < file.size; offset += CHUNK_BYTES) {
      const chunk = await file
        .slice(offset, offset + CHUNK_BYTES)
        .arrayBuffer()
        .catch(() => null);
      if (!chunk) return `The browser can't read ${file.name}. If it is a folder, drop the files inside it.`;
      if (!link.cancelled) link.progress(`Uploading ${file.name}`, sent, total);
      sent += chunk.byteLength;
      const reply = await link.ask({ ...about, offset }, undefined, [chunk]);
      if (reply.failed) return "";
      if (link.cancelled) return "The upload was cancelled. Nothing was stored.";
    }
  }
  return null;
}
