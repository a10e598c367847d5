// Zoom and search in a flame graph. Names are only ever read and written as text.
"use strict";

const picture = document.documentElement;
const [margin, span, character] =
  ["margin", "span", "character"].map((key) => Number(picture.dataset[key]));
const [search, matched, details] =
  ["search", "matched", "details"].map((id) => document.getElementById(id));
const hint = `${details.textContent} Click to zoom; Esc resets.`;

// Parents come before their children, and siblings from left to right.
const boxes = Array.from(document.getElementById("boxes").children, (node) => {
  const [tooltip, rect, text] = node.children;
  const [name, figures] = tooltip.textContent.split("\n");
  const start = Number(node.dataset.start);
  const end = start + Number(node.dataset.weight);
  return { node, rect, text, name, figures, start, end, row: Number(node.dataset.row) };
});
const all = boxes[0];
let wanted = "";

function fit(name, width) {
  const room = Math.floor(width / character);
  const letters = Array.from(name);
  if (letters.length < room) return name;
  return room > 3 ? `${letters.slice(0, room - 2).join("")}…` : "";
}

function zoom(target) {
  const scale = span / (target.end - target.start || 1);
  for (const box of boxes) {
    const start = Math.max(box.start, target.start);
    const width = (Math.min(box.end, target.end) - start) * scale;
    box.node.classList.toggle("hidden", width <= 0);
    box.node.classList.toggle("below", box.row < target.row);
    if (width <= 0) continue;
    const x = margin + (start - target.start) * scale;
    box.rect.setAttribute("x", x);
    box.rect.setAttribute("width", width);
    box.text.setAttribute("x", x + 3);
    box.text.textContent = fit(box.name, width);
  }
}

function highlight(text) {
  let weight = 0;
  let covered = 0; // a match above another adds no time
  wanted = text;
  for (const box of boxes) {
    const matches = text !== "" && box !== all && box.name.includes(text);
    box.node.classList.toggle("match", matches);
    if (matches && box.start >= covered) {
      weight += box.end - box.start;
      covered = box.end;
    }
  }
  matched.textContent = text && `${text}: ${((100 * weight) / (all.end || 1)).toFixed(2)}%`;
}

function ask() {
  highlight(prompt("Highlight the names that contain:", wanted) ?? wanted);
}

for (const box of boxes) {
  box.node.addEventListener("click", () => zoom(box));
  box.node.addEventListener("mouseenter", () => {
    details.textContent = `${box.name}: ${box.figures}`;
  });
  box.node.addEventListener("mouseleave", () => {
    details.textContent = hint;
  });
}
search.addEventListener("click", ask);
window.addEventListener("keydown", (event) => {
  if (event.key === "/") {
    event.preventDefault();
    ask();
  } else if (event.key === "Escape") {
    zoom(all);
    highlight("");
  }
});
search.textContent = "Search (/)";
details.textContent = hint;
