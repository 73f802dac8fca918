// The list of kernels: a page of them at a time, and each one's listings once it is opened.

const PAGE = 200;
const { from, to, kernels } = JSON.parse(document.getElementById("data").textContent);
const [filters, list, more] = ["filters", "kernels", "more"].map((id) => document.getElementById(id));
const searchable = kernels.map((kernel) => `${kernel.kernel} ${kernel.place}`.toLowerCase());
let matching = [];

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function addSides(parent, stretches) {
  const table = add(parent, "table", "", "sides");
  const heading = add(table, "tr");
  [from, to].forEach((toolkit) => add(heading, "th", toolkit));
  for (const { same, skipped, changed } of stretches) {
    if (skipped) {
      add(add(table, "tr"), "td", `${skipped} equal lines`, "skipped").colSpan = 2;
      continue;
    }
    const { before, after } = changed ?? { before: same, after: same };
    for (let index = 0; index < Math.max(before.length, after.length); index++) {
      const row = add(table, "tr");
      for (const [side, lines] of Object.entries({ before, after })) {
        add(row, "td", lines[index] ?? "", changed && index < lines.length ? side : "");
      }
    }
  }
}

function fill(details, kernel) {
  kernel.details.forEach((line) => add(details, "div", line));
  for (const [name, stretches, absence] of kernel.listings) {
    add(details, "h3", name);
    if (absence) add(details, "div", absence, "help");
    else addSides(details, stretches);
  }
  if (kernel.status !== "same" && kernel.listings.length === 0) {
    add(details, "div", "The page has the lines of the first kernels only. --kernel NAME shows this one's.", "help");
  }
}

function showMore() {
  for (const kernel of matching.slice(list.children.length, list.children.length + PAGE)) {
    const details = add(list, "details");
    const summary = add(details, "summary");
    add(summary, "span", kernel.status, `status ${kernel.status}`);
    add(summary, "code", kernel.kernel);
    add(summary, "span", kernel.moved ? `${kernel.place}: ${kernel.moved}` : kernel.place, "count");
    details.addEventListener("toggle", () => fill(details, kernel), { once: true });
  }
  more.hidden = list.children.length === matching.length;
  filters.elements.shown.value = `${list.children.length} of ${matching.length} shown`;
}

function filter() {
  const words = filters.elements.text.value.toLowerCase().split(/\s+/);
  const statuses = new FormData(filters).getAll("status");
  matching = kernels.filter((kernel, index) =>
    (statuses.length === 0 || statuses.includes(kernel.status)) && words.every((word) => searchable[index].includes(word)));
  list.replaceChildren();
  showMore();
}

filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", showMore);
filter();
if (kernels[0]?.listings.length) list.firstChild.open = true;
