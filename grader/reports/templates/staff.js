"use strict";
const table = document.querySelector("#class table");
const headings = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows];
const finder = document.getElementById("finder");
const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function sortBy(heading) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const score = (row) => (text(row) === "–" ? -Number.MAX_VALUE : Number(text(row)));
  const compare = heading.classList.contains("n")
    ? (a, b) => score(a) - score(b)
    : (a, b) => collator.compare(text(a), text(b));
  table.tBodies[0].replaceChildren(...rows.sort((a, b) => direction * compare(a, b)));
}

function search(query) {
  const words = folded(query).split(/[\s,]+/);
  for (const row of rows) {
    const cells = [...row.querySelectorAll("bdi, .status")].map((cell) => cell.textContent);
    const text = folded([row.dataset.email, ...cells].join(" "));
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  finder.querySelector("[role=status]").textContent = `${shown} of ${rows.length} shown`;
}

for (const heading of headings) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}
finder.addEventListener("input", (event) => search(event.target.value));
finder.hidden = false;
