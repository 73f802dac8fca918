// One cell's evidence as elements. Text only ever enters the page through `append`.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const element = (name, ...children) => fill(document.createElement(name), {}, children);

const shape = (name, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

const brief = (number) => (number >= 1e5 || number < 1e-3 ? number.toExponential(1) : String(+number.toPrecision(3)));

const PLOT = { width: 440, left: 58, height: 56, strip: 80 };

// Bars along the buffer. `height` gives a share of the strip, or null for an error that is no number.
function strip(difference, { top, title, high, low, height }) {
  const span = PLOT.width - PLOT.left;
  const floor = top + 16 + PLOT.height;
  const bars = difference.regions.map((region) => {
    const share = height(region);
    const size = Math.max(2, (share ?? 1) * PLOT.height);
    const width = Math.max(2, ((region.end - region.start) / difference.len) * span - 1);
    const x = Math.min(PLOT.left + (region.start / difference.len) * span, PLOT.width - width);
    const error = region.worst_error == null ? "no finite error" : `worst error ${brief(region.worst_error)}`;
    const tip = `${region.start} to ${region.end - 1}: ${region.differing} differ, ${error}`;
    return shape("rect", { class: share == null ? "bar endless" : "bar", x, y: floor - size, width, height: size }, shape("title", {}, tip));
  });
  const scale = (y, text) => shape("text", { x: PLOT.left - 5, y, "text-anchor": "end" }, text);
  return [
    shape("text", { x: PLOT.left, y: top + 11 }, title),
    shape("rect", { class: "field", x: PLOT.left, y: top + 16, width: span, height: PLOT.height }),
    ...bars,
    shape("line", { x1: PLOT.left, x2: PLOT.width, y1: floor, y2: floor }),
    scale(top + 25, high),
    scale(floor, low),
  ];
}

function plot(difference) {
  const share = (region) => region.differing / (region.end - region.start);
  const densest = Math.max(...difference.regions.map(share));
  const parts = strip(difference, {
    top: 0,
    title: "Share of elements that differ",
    high: `${brief(100 * densest)}%`,
    low: "0",
    height: (region) => share(region) / densest,
  });
  const errors = difference.regions.map((region) => region.worst_error).filter((error) => error > 0);
  if (errors.length) {
    const high = Math.log10(Math.max(...errors));
    const low = Math.floor(Math.log10(Math.min(...errors))) - 1;
    const dashed = errors.length < difference.regions.length ? "; dashed: not finite" : "";
    parts.push(...strip(difference, {
      top: PLOT.strip,
      title: `Largest error, log scale${dashed}`,
      high: brief(10 ** high),
      low: brief(10 ** low),
      height: (region) => (region.worst_error > 0 ? (Math.log10(region.worst_error) - low) / (high - low) : null),
    }));
  }
  const bottom = PLOT.strip * (errors.length ? 2 : 1) + 6;
  parts.push(
    shape("text", { x: PLOT.left, y: bottom }, "index 0"),
    shape("text", { x: PLOT.width, y: bottom, "text-anchor": "end" }, String(difference.len - 1)),
  );
  const [first, last] = [difference.regions[0].start, difference.regions.at(-1).end - 1];
  const label = `The differing elements lie between index ${first} and ${last}`;
  return shape("svg", { viewBox: `0 0 ${PLOT.width} ${bottom + 4}`, role: "img", "aria-label": label }, ...parts);
}

function differenceView(difference) {
  const { buffer, len, differing, unwritten, first, worst } = difference;
  const row = (tag, ...texts) => element("tr", ...texts.map((text) => element(tag, text)));
  const listed = worst && !first.some((it) => it.index === worst.index) ? [...first, worst] : first;
  const rows = listed.map(({ index, position, got, want, error }) =>
    row("td", `${index === worst?.index ? "worst: " : ""}${position?.join(", ") ?? index}`, got, want, error == null ? "-" : brief(error)));
  return [
    element("h3", `${buffer}: ${differing} of ${len} elements differ${unwritten ? `, ${unwritten} never written` : ""}`),
    ...(difference.regions.length ? [plot(difference)] : []),
    element("table", row("th", "index", "got", "want", "error"), ...rows),
  ];
}

function evidenceView(cell) {
  const block = (heading, text) => (text ? [element("h3", heading), element("pre", text)] : []);
  return [
    element("h2", cell.name),
    element("dl", ...cell.facts.flatMap(([name, value]) => [element("dt", name), element("dd", value)])),
    ...(cell.differences ?? []).flatMap(differenceView),
    ...block("Get this cell again", cell.reproduce),
    ...block("Command", cell.command),
    ...block("Log", cell.log),
  ];
}
