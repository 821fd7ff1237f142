// Rooflines, occupancy and the fusion graph.

// Children are only ever appended as nodes or as text, so nothing in a report becomes markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(3)) if (child || child === 0) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const WIDTH = 400, LEFT = 46, RIGHT = 388, TOP = 10, MAX_PLOTTED = 150;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const polyline = (points, style) => svg("path", { class: style, d: `M${points.join("L")}` });

function axis(title, low, high, ticks, text, warp = (value) => value) {
  const share = (value) => clamp((warp(value) - warp(low)) / (warp(high) - warp(low)), 0, 1);
  return { title, low, high, ticks, text, share };
}

function logAxis(title, least, most) {
  const first = Math.floor(Math.log10(least)), last = Math.max(first + 1, Math.ceil(Math.log10(most)));
  const ticks = Array.from({ length: last - first + 1 }, (_, step) => 10 ** (first + step));
  return axis(title, ticks[0], ticks.at(-1), ticks, amount, Math.log);
}

// `draw` is given the function from a pair of values to a point.
function chart(name, height, xs, ys, draw) {
  const bottom = height - 34;
  const at = (x, y) => [LEFT + xs.share(x) * (RIGHT - LEFT), bottom - ys.share(y) * (bottom - TOP)];
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  return svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": name },
    xs.ticks.map((x) => [polyline([at(x, ys.low), at(x, ys.high)], "grid"),
      label(at(x, ys.low)[0], bottom + 14, x === xs.high ? "end" : "middle", xs.text(x))]),
    ys.ticks.map((y) => [polyline([at(xs.low, y), at(xs.high, y)], "grid"),
      label(LEFT - 5, at(xs.low, y)[1] + 4, "end", ys.text(y))]),
    label((LEFT + RIGHT) / 2, height - 4, "middle", xs.title),
    svg("text", { transform: `translate(10 ${(TOP + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, ys.title),
    draw(at));
}

const MARKS = {
  before: { words: "as written, predicted", style: "plain hollow" },
  after: { words: "rewritten, predicted", style: "good" },
  ceiling: { words: "ceiling", style: "ceiling hollow", outline: [[0, -1.4], [1.4, 0], [0, 1.4], [-1.4, 0]] },
  measured: { words: "measured", style: "measured", outline: [[-1, -1], [1, -1], [1, 1], [-1, 1]] },
};

function mark(kind, [x, y], radius, title) {
  const { style, outline } = MARKS[kind];
  const shape = outline ? { points: outline.map(([dx, dy]) => [x + dx * radius, y + dy * radius]).join(" ") }
    : { cx: x, cy: y, r: radius };
  return svg(outline ? "polygon" : "circle", { class: `mark ${style}`, ...shape }, title && svg("title", {}, title));
}

function legend() {
  return html("div", { class: "legend" },
    Object.entries(MARKS).map(([kind, { words }]) =>
      html("span", {}, svg("svg", { width: 14, height: 14 }, mark(kind, [7, 7], 4)), words)),
    html("span", {}, "Faint marks are the other regions in the table."));
}

function pointsOf(region, device) {
  const estimate = region.estimates?.find((each) => each.device === device);
  if (!estimate) return [];
  const figures = figuresOf(region, estimate, region.editedSizes);
  const predicted = (kind, way) =>
    ({ kind, x: way?.levels?.[estimate.level]?.intensity ?? estimate.intensity, y: way?.gflops });
  const wasTimed = estimate === region.estimates.find((each) => each.kind === "cpu");
  const measured = (wasTimed && region.summary.runs || []).map((run) => {
    const { flops, bytes } = countsOf(region, run.sizes);
    return { kind: "measured", x: flops / bytes, y: gflopsIn(region, run) };
  });
  return [{ kind: "ceiling", x: figures.intensity, y: figures.attainable_gflops },
    predicted("before", estimate.as_written), predicted("after", estimate.as_planned), ...measured]
    .filter(({ x, y }) => x > 0 && y > 0 && Number.isFinite(x + y));
}

function roofs(estimate, xs, ys, at) {
  const peak = estimate.peak_gflops;
  const levels = Object.entries(estimate.levels ?? { [estimate.level]: estimate });
  // The labels are staggered along the slopes, which may lie close together.
  const slopes = levels.filter(([, level]) => level.gb_per_s > 0).map(([name, { gb_per_s: bandwidth }], index) => {
    const x = Math.max(xs.low, ys.low / bandwidth), start = at(x, x * bandwidth), knee = at(peak / bandwidth, peak);
    const angle = Math.atan2(knee[1] - start[1], knee[0] - start[0]) * 180 / Math.PI;
    const isOwn = name === estimate.level;
    return [polyline([start, knee, at(xs.high, peak)], isOwn ? "roof" : "other-roof"),
      svg("text", { class: "plain label", transform: `translate(${start}) rotate(${angle})`, x: 6 + 24 * index, y: 4 },
        name.toUpperCase(), svg("title", {}, `${figure(bandwidth)} GB/s`))];
  });
  const matrix = estimate.matrix_gflops;
  return [...slopes.map(([line]) => line), ...slopes.map(([, label]) => label),
    matrix > peak && [polyline([at(peak / estimate.gb_per_s, peak), at(matrix / estimate.gb_per_s, matrix), at(xs.high, matrix)], "other-roof"),
      svg("text", { x: RIGHT - 2, y: at(1, matrix)[1] - 4, "text-anchor": "end" }, "matrix units")]];
}

function trail(points, at, radius, name) {
  const way = points.filter(({ kind }) => kind === "before" || kind === "after");
  return [way.length === 2 && polyline(way.map(({ x, y }) => at(x, y)), "good"),
    points.map(({ kind, x, y }) =>
      mark(kind, at(x, y), radius, `${name}, ${MARKS[kind].words}: ${rate(y)} at ${figure(x)} flop/byte`))].flat();
}

function roofline(estimate, region, others) {
  const figures = figuresOf(region, estimate, region.editedSizes);
  const { device, peak_gflops: peak, gb_per_s: bandwidth } = figures;
  const caption = html("figcaption", {}, html("b", {}, device),
    ` ${estimate.type ?? ""} ${rate(peak)}, ${figure(bandwidth)} GB/s (${estimate.basis ?? "unknown"})`);
  if (!(peak > 0 && bandwidth > 0)) return html("figure", {}, caption, "The table lacks the figures for a roofline.");
  const own = pointsOf(region, device);
  const rest = others.slice(0, MAX_PLOTTED).filter((other) => other !== region).map((other) => {
    const points = pointsOf(other, device);
    return { other, points: points.length > 1 ? points.filter(({ kind }) => kind !== "ceiling") : points };
  });
  const all = [...own, ...rest.flatMap(({ points }) => points)];
  const range = (name, low, high) => [Math.min(low, ...all.map((point) => point[name])), Math.max(high, ...all.map((point) => point[name]))];
  const [left, right] = range("x", 0.1, 3 * peak / bandwidth), [low, high] = range("y", bandwidth / 10, 1.6 * peak);
  const xs = logAxis("flop/byte", Math.max(left, 0.01), Math.min(right, 1e5));
  const ys = logAxis("GFLOP/s", Math.max(low, peak / 1e4), Math.max(high, 1.3 * (estimate.matrix_gflops ?? 0)));
  return html("figure", { class: "roofline" }, caption, chart(`Roofline of ${device}`, 250, xs, ys, (at) => [
    roofs(figures, xs, ys, at),
    rest.map(({ other, points }) => svg("g", { class: "faint", onclick: () => select(other) }, trail(points, at, 2.5, other.function))),
    svg("g", { class: "own" }, trail(own, at, 4.5, region.function))]));
}

// `steps` are pairs of the most that may be used and the waves that fit then.
function occupancyChart(title, steps, used, occupancy, text) {
  if (!steps?.length) return null;
  const most = steps.at(-1)[0], waves = occupancy.max_waves_per_simd;
  const quarters = (high) => [0, 1, 2, 3, 4].map((quarter) => high * quarter / 4);
  const xs = axis(title, 0, most, quarters(most), text);
  const ys = axis("waves/SIMD", 0, waves, quarters(waves).filter(Number.isInteger), String);
  return chart(`Occupancy against ${title}`, 140, xs, ys, (at) => {
    return [polyline(steps.flatMap(([end, fit], s) => [at(s ? steps[s - 1][0] : 0, fit), at(end, fit)]), "roof"),
      mark("after", at(used, occupancy.waves_per_simd), 4.5),
      svg("text", { class: "good label", x: RIGHT - 4, y: TOP + 15, "text-anchor": "end" }, `this region: ${text(used)}`)];
  });
}

// Loops run from left to right, each with its inputs above it and its outputs beside it.
function fusionGraph(region) {
  const GAP = 22, widthOf = (text) => 7.3 * text.length + 18;
  const { eliminated = [], shrunk = [], fused_loops: fused } = region.plan ?? {};
  const written = new Set();
  const nests = region.nests.map((nest) => {
    const inputs = nest.reads.filter((name) => !written.has(name));
    nest.writes.forEach((name) => written.add(name));
    return { ...nest, inputs };
  });
  const middle = 38 + 22 * Math.max(...nests.map((nest) => nest.inputs.length));
  const nodes = [], edges = [], newest = new Map();
  function node(text, x, y, width, style) {
    nodes.push(svg("g", { class: style },
      svg("rect", { x, y: y - 11, width, height: 22, rx: style === "loop" ? 3 : 11 }),
      svg("text", { x: x + width / 2, y: y + 4 }, text)));
  }
  const edge = (d) => edges.push(svg("path", { d, "marker-end": "url(#arrow)" }));
  let x = 14, bottom = middle + 44;
  nests.forEach((nest, position) => {
    const title = `line ${nest.line}`, width = Math.max(...[title, ...nest.inputs].map(widthOf)), centre = x + width / 2;
    nest.inputs.forEach((name, row) => node(name, x, middle - 46 - 22 * (nest.inputs.length - 1 - row), width));
    if (nest.inputs.length) edge(`M${centre} ${middle - 35}V${middle - 11}`);
    for (const from of nest.reads.map((name) => newest.get(name)).filter(Boolean)) {
      edge(from.position === position - 1 ? `M${from.x} ${from.y}L${x} ${middle}`
        : `M${from.x - 8} ${from.y + 10}C${from.x} ${middle + 52} ${centre} ${middle + 52} ${centre} ${middle + 11}`);
    }
    node(title, x, middle, width, "loop");
    x += width + GAP;
    const outputs = Math.max(62, ...nest.writes.map(widthOf));
    nest.writes.forEach((name, row) => {
      const y = middle + 42 * row, fate = eliminated.includes(name) ? "eliminated" : shrunk.includes(name) && "one tile";
      edge(`M${x - GAP} ${middle}L${x} ${y}`);
      node(name, x, y, outputs, fate === "eliminated" ? "gone good" : fate ? "good" : "");
      if (fate) nodes.push(svg("text", { class: "fate", x: x + outputs / 2, y: y - 15 }, fate));
      newest.set(name, { x: x + outputs, y, position });
      bottom = Math.max(bottom, y + 24);
    });
    x += outputs + GAP;
  });
  return svg("svg", { class: "graph", width: x, height: bottom + 2, role: "img", "aria-label": "The loops, and the arrays between them" },
    svg("marker", { id: "arrow", markerWidth: 7, markerHeight: 8, refX: 6, refY: 4, orient: "auto" }, svg("path", { d: "M1 1L6 4L1 7" })),
    fused > 1 && [svg("rect", { class: "fused", x: 2, y: middle - 30, width: x - 12, height: bottom - middle + 30, rx: 8 }),
      svg("text", { class: "fate", x: 54, y: bottom - 7 }, `${fused} loops fused`)],
    edges, nodes);
}
