// Turns what the user does into events for Python.

const TYPING_PAUSE_MS = 250;
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

const wants = (node, event) => node?.tree?.events?.includes(event);
const valueOf = (node) => (["checkbox", "radio"].includes(node.type) ? node.checked : node.value);

export function listen(root, link) {
  async function send(node, event) {
    clearTimeout(node.timer);
    node.unsent = false;
    node.unanswered = (node.unanswered ?? 0) + 1;
    const message = { kind: "event", key: node.tree.key, event, value: valueOf(node) };
    await link.ask(message, () => (node.unanswered -= 1));
  }

  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.copy) copy(button);
    // A second click on a button that is still at work would do the work twice.
    else if (wants(button, "click") && !button.unanswered) send(button, "click");
  });

  root.addEventListener("input", ({ target }) => {
    if (!wants(target, "change")) return;
    target.unsent = true;
    clearTimeout(target.timer);
    if (wants(target, "typing")) target.timer = setTimeout(() => send(target, "typing"), TYPING_PAUSE_MS);
  });

  root.addEventListener("change", ({ target }) => {
    // A date changes with every digit of its year.
    if (target.type === "date" && target.value < "1000") return;
    if (wants(target, "change") && target.unsent) send(target, "change");
  });

  root.addEventListener("focusout", ({ target }) => {
    if (wants(target, "change") && target.unsent) send(target, "change");
  });

  root.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (key === "Enter" && wants(target, "enter")) {
      if (target.unsent) send(target, "change");
      send(target, "enter");
    }
    if (key in STEPS && target.role === "tab") {
      const tabs = [...target.parentNode.children];
      tabs.at((tabs.indexOf(target) + STEPS[key]) % tabs.length).focus();
    }
    // In a closed list each arrow key would choose, and so save, the next option.
    if (["ArrowUp", "ArrowDown"].includes(key) && target.tagName === "SELECT" && target.showPicker) {
      event.preventDefault();
      target.showPicker();
    }
    // The notebook would take a key such as X for a command on this cell.
    if (key !== "Escape") event.stopPropagation();
  });
}

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  await navigator.clipboard?.writeText(button.dataset.copy);
}
