// The widget's entry point. Python joins this folder's scripts into one module, in the order of their names.

import { draw } from "./drawing.js";
import { listen } from "./events.js";
import { Link } from "./link.js";
import { acceptFiles } from "./uploads.js";

const WAITING = "Opening the workbench. It needs a running kernel that isn't busy: if nothing happens, run this cell.";

function render({ model, el }) {
  const [root, body, bar] = ["bundlekit mathjax_ignore tex2jax_ignore", "body", "working"].map((className) =>
    Object.assign(document.createElement("div"), { className }),
  );
  body.tabIndex = -1;
  bar.hidden = true;
  root.dataset.lmSuppressShortcuts = "true";
  root.dataset.jpSuppressContextMenu = "true";
  root.append(body, bar);
  el.append(root);
  draw(body, { tag: "p", attributes: { class: "blank" }, children: [WAITING] });

  const link = new Link(model, root, bar, (tree) => draw(body, tree));
  listen(body, link);
  acceptFiles(root, link);
  // Python stops watching a project that nobody is working on.
  root.addEventListener("pointerenter", () => model.send({ kind: "look" }));
  link.ask({ kind: "open" });
  return () => link.close();
}

export default { render };
