// The page's building blocks. Text from the trace reaches it only through textContent and canvases, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const narrowScreen = matchMedia("(max-width: 40rem)");

function element(parent, tag, text, className) {
  const node = document.createElement(tag);
  if (text) node.textContent = text;
  if (className) node.className = className;
  parent.append(node);
  return node;
}

/** `name` is what a screen reader says. No two controls of the page have the same. */
function button(parent, text, name, onclick) {
  const node = Object.assign(element(parent, "button", text), { type: "button", onclick });
  node.setAttribute("aria-label", name);
  return node;
}

function announce(text) {
  document.getElementById("status").textContent = text;
}

/** Fills a `details` element when it is first opened, which lets a large page open at once. */
function fillWhenOpen(details, fill) {
  if (details.open) fill();
  else details.addEventListener("toggle", fill, { once: true });
}

/** A command with its label and a Copy button. `context` tells it from others with the same label. */
function showCommand(parent, label, context, words) {
  const box = element(parent, "div", "", "command");
  element(box, "span", label, "hint");
  const line = element(box, "pre", "tracebraid");
  // Each word is a box of its own, or lines would break between the hyphens of an option, or before its number.
  for (const word of words.filter(Boolean).join(" ").split(/ (?!\d)/)) {
    line.append(" ");
    element(line, "span", word);
  }
  const copy = button(box, "Copy", `Copy the command: ${label}, ${context}`, async () => {
    try {
      await navigator.clipboard.writeText(line.textContent);
      copy.textContent = "Copied";
      announce("Copied.");
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection().selectAllChildren(line);
      copy.textContent = "Selected";
      announce("The command is selected. Copy it with your keyboard.");
    }
    setTimeout(() => (copy.textContent = "Copy"), 2000);
  });
}
