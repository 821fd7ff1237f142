// The table of regions, and the page's controls.

const PAGE = 100;
const byId = (id) => document.getElementById(id);

const longest = { measured: 0, at_stake: 0 };

function intensityOf(region) {
  const { flops, bytes } = countsOf(region, region.editedSizes);
  return flops / bytes;
}

function timeColumn(title, hint, name, prefix) {
  const value = (region) => region.summary[name];
  const bar = (region) => html("div", { class: "bar", style: `--share:${100 * Math.sqrt(value(region) / longest[name])}%` },
    prefix(region), duration(value(region)));
  return { title, hint, value, cell: (region) => value(region) > 0 ? bar(region) : "–" };
}

const speedupOf = ({ rewritten, summary }) => rewritten && summary.now ? summary.before / summary.now : NaN;
const COLUMNS = [
  { title: "Region", cell: (region) =>
    html("div", { title: placeOf(region) }, html("b", {}, region.function), " ", html("small", {}, placeOf(region).split("/").at(-1))) },
  timeColumn("Measured", "The time in all its calls", "measured", () => ""),
  timeColumn("At stake", "The predicted time of one call as written, less its ceiling. A ~ marks a guess from the loop's shape.",
    "at_stake", (region) => region.loop && "~"),
  { title: "Speed-up", hint: "Predicted", value: speedupOf,
    cell: (region) => speedupOf(region) ? `${figure(speedupOf(region))}×` : "–" },
  { title: "flop/byte", value: intensityOf, cell: (region) => figure(intensityOf(region)) },
];

const SHOWN = {
  nontrivial: (region) => !region.trivial || region.summary.runs,
  left: (region) => !region.rewritten && !region.trivial,
  rewritten: (region) => region.rewritten,
  all: () => true,
};

const view = { regions: [], isReversed: false, limit: PAGE, rows: new Map() };

function update(region) {
  view.rows.get(region)?.replaceChildren(...COLUMNS.map((column) => html("td", {}, column.cell(region))),
    html("td", { class: "outcome" }, outcomeOf(region)));
}

function select(region) {
  view.selected = region;
  for (const [other, row] of view.rows) {
    row.tabIndex = other === region || !view.rows.has(region) ? 0 : -1;
    row.ariaCurrent = other === region ? "true" : null;
  }
  showDetail(region, view.regions);
  if (region) history.replaceState(null, "", `#${encodeURI(placeOf(region))}`);
}

function drawRows() {
  view.rows = new Map(view.regions.slice(0, view.limit).map((region) =>
    [region, html("tr", { class: toneOf(region), onclick: () => select(region) })]));
  view.rows.forEach((_, region) => update(region));
  document.querySelector("tbody").replaceChildren(...view.rows.values());
  byId("count").textContent = view.regions.length ? `${view.rows.size} of ${view.regions.length} shown` : "No region matches.";
  byId("more").hidden = view.rows.size === view.regions.length;
  select(view.regions.includes(view.selected) ? view.selected : view.regions[0]);
}

function compare(a, b) {
  const { value } = view.column, sign = view.isReversed ? -1 : 1;
  if (!value) return sign * (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1);
  const [x, y] = [value(a), value(b)];
  return Number.isFinite(x) && Number.isFinite(y) ? sign * (y - x) : Number.isFinite(y) - Number.isFinite(x);
}

function refresh() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  view.regions = report.regions.filter(SHOWN[byId("show").value])
    .filter((region) => words.every((word) => region.searched.includes(word))).sort(compare);
  view.limit = PAGE;
  COLUMNS.forEach((column) => {
    column.head.ariaSort = column !== view.column ? null : view.isReversed === !column.value ? "descending" : "ascending";
  });
  drawRows();
}

function sortBy(column) {
  view.isReversed = column === view.column && !view.isReversed;
  view.column = column;
  refresh();
}

function showMore() {
  view.limit *= 2;
  drawRows();
}

function onKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], isInTable = event.target.closest("tbody");
  if (event.key === "/" && !event.target.matches("input")) byId("filter").focus();
  else if (event.key === "Enter" && isInTable) byId("detail").focus();
  else if (step && (isInTable || event.target === byId("filter"))) {
    const position = clamp(view.regions.indexOf(view.selected) + (isInTable ? step : 0), 0, view.regions.length - 1);
    if (position >= view.limit) showMore();
    select(view.regions[position]);
    view.rows.get(view.selected)?.focus();
  } else return;
  event.preventDefault();
}

function toggleTheme() {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

function setUp() {
  // Measured regions come first, if there are any.
  if (!report.regions[0]?.summary.runs) COLUMNS.splice(1, 1);
  view.column = COLUMNS[1];
  fill(document.querySelector("thead tr"), {}, COLUMNS.map((column) => column.head =
    html("th", { scope: "col" }, html("button", { type: "button", title: column.hint, onclick: () => sortBy(column) }, column.title))));
  byId("filter").oninput = byId("show").onchange = refresh;
  byId("more").onclick = showMore;
  byId("theme").onclick = toggleTheme;
  document.onkeydown = onKey;
  if (!report.regions.some(SHOWN.nontrivial)) byId("show").value = "all";
}

const linkedPlace = location.hash;

function showLoaded() {
  const total = (tone, test, words) => html("span", { class: tone }, html("b", {}, report.regions.filter(test).length), ` ${words}`);
  byId("totals").replaceChildren(total("", SHOWN.all, "regions"), total("good", SHOWN.rewritten, "rewritten"),
    total("bad", SHOWN.left, "left as written"), total("", (region) => region.trivial, "trivial"));
  view.selected = report.regions.find((region) => `#${encodeURI(placeOf(region))}` === linkedPlace) ?? view.selected;
  if (view.selected?.trivial) byId("show").value = "all";
  refresh();
}

// The page calls this after each part of its data.
window.addPart = () => {
  const part = JSON.parse(document.currentScript.previousSibling.textContent);
  for (const region of part.regions) {
    region.searched = [placeOf(region), region.function, region.kind, outcomeOf(region), region.remedy].join(" ").toLowerCase();
    for (const name in longest) longest[name] = Math.max(longest[name], region.summary[name] ?? 0);
  }
  report.formulas = part.formulas;
  report.regions.push(...part.regions);
  if (view.column) {
    byId("totals").textContent = `Loading: ${report.regions.length} regions so far`;
    document.addEventListener("DOMContentLoaded", showLoaded);
  } else {
    setUp();
    showLoaded();
  }
};
