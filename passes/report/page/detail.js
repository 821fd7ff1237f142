// All that is known of one region.

const listings = JSON.parse(document.getElementById("listings").textContent);
const LIMITERS = { vgprs: "VGPRs", sgprs: "SGPRs", lds: "LDS", workgroup: "the workgroup size" };
const SYNTAX = /(\/\*.*?\*\/|\/\/.*)|\b(for|while|if|else|return|do|end do|const|static|void|int|long|float|double)\b/gi;

const toneOf = (region) => region.rewritten ? "good" : region.trivial ? "plain" : "bad";
const placeOf = (region) => `${region.file}:${region.line}`;
const operationsOf = (region) =>
  region.operations ?? (region.loop?.depth > 1 ? `loop nest ${region.loop.depth} deep` : region.kind);
const outcomeOf = (region) => region.rewritten ? `Rewritten: ${operationsOf(region)}` : region.reason;
const card = (title, ...children) => html("section", { class: "card" }, html("h3", {}, title), children);
const columns = (...children) => html("div", { class: "columns" }, children);
const bullets = (items) => html("ul", {}, items.map((item) => html("li", {}, item)));

function facts(pairs) {
  return html("dl", {}, Object.entries(pairs).filter(([, value]) => value)
    .map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

function grid(heads, rows) {
  const cells = (tag, row) => html("tr", {}, row.map((cell) => html(tag, {}, cell)));
  return html("table", {}, cells("th", heads), rows.map((row) => cells("td", row)));
}

function highlighted(code) {
  const styles = [undefined, "comment", "keyword"];
  return code.split(SYNTAX).map((part, index) => part && (index % 3 ? html("span", { class: styles[index % 3] }, part) : part));
}

function verdict(region) {
  const plan = region.plan ?? {};
  const how = [operationsOf(region), plan.eliminated?.length && `${plan.eliminated.join(", ")} eliminated`,
    region.code?.targets.join(" or "), plan.shape].filter(Boolean).join(" · ");
  return html("div", { class: `verdict ${toneOf(region)}` },
    html("p", {}, html("b", {}, region.rewritten ? "Rewritten: " : "Left as written: "), region.rewritten ? how : region.reason),
    region.remedy && html("p", {}, html("b", {}, "Remedy: "), region.remedy),
    (region.remarks ?? []).map((remark) => html("p", {}, remark)));
}

function sizeInputs(region, redraw) {
  const sizes = Object.entries(region.sizes ?? {}), current = { ...region.sizes, ...region.editedSizes };
  const inputs = sizes.map(([name]) => html("input", { type: "number", required: "", name, value: current[name], oninput: read }));
  function read() {
    if (!inputs.every((input) => input.validity.valid)) return;
    const isEdited = inputs.some((input, index) => input.valueAsNumber !== sizes[index][1]);
    region.editedSizes = isEdited ? Object.fromEntries(inputs.map((input) => [input.name, input.valueAsNumber])) : undefined;
    redraw();
  }
  function reset() {
    inputs.forEach((input, index) => { input.value = sizes[index][1]; });
    read();
  }
  return sizes.length > 0 && html("div", { class: "sizes" },
    sizes.map(([name], index) => html("label", {}, html("code", {}, name), inputs[index], html("small", {}, region.size_origins?.[name]))),
    html("button", { type: "button", onclick: reset }, "Reset"));
}

function figureTables(region) {
  const sizes = region.editedSizes, { flops, bytes } = countsOf(region, sizes);
  const count = (id, value, { formula, accuracy }) => [html("b", { id }, value), " ", html("code", {}, formula && `= ${formula}`), " ", html("small", {}, accuracy && `(${accuracy})`)];
  const predicted = (way) => sizes || !way ? "–" : [duration(way.seconds), " ", html("small", {}, way.limit && `(${way.limit})`)];
  return [facts({ flops: count("flops", amount(flops), region.flops), bytes: count("bytes", byteSize(bytes), region.bytes ?? {}) }),
    grid(["Device", "flop/byte", "Bound", "Ceiling", "At best", "As written", "As planned"], (region.estimates ?? []).map((estimate) => {
      const figures = figuresOf(region, estimate, sizes);
      return [[estimate.device, estimate.kind === "gpu" && html("small", { title: "Nothing is offloaded" }, " (estimate)")], figure(figures.intensity), figures.bound, rate(figures.attainable_gflops), duration(figures.seconds),
        predicted(estimate.as_written), predicted(estimate.as_planned)];
    })),
    sizes && html("p", { class: "soft" }, "The counts and the ceiling follow these sizes. Predictions need a compile, with sizes=.",
      region.holds_when && !evaluate(region.holds_when, sizes) && ` The formulas are approximate unless ${region.holds_when}.`)];
}

function rooflines(region, others) {
  const estimates = region.estimates ?? others.find((other) => other.flops?.value)?.estimates ?? [];
  return estimates.length ? [columns(estimates.map((estimate) => roofline(estimate, region, others))), legend()] : [];
}

function figuresCard(region, others) {
  if (!region.flops) return rooflines(region, others).length > 0 && card("The regions that could be counted", rooflines(region, others));
  const moving = html("div", { id: "figures" });
  const draw = () => moving.replaceChildren(html("div", { class: "stack" }, figureTables(region), rooflines(region, others)));
  draw();
  return card("Roofline", sizeInputs(region, () => { draw(); update(region); }), moving);
}

function measuredCard(region) {
  const runs = region.summary.runs;
  function adopt(run) {
    region.editedSizes = { ...region.sizes, ...run.sizes };
    update(region);
    select(region);
  }
  return runs && card("Measured", grid(["Sizes", "Calls", "In all", "Each", "Rate"], runs.map((run) =>
    [html("button", { type: "button", title: "Show the roofline at these sizes", onclick: () => adopt(run) }, sizesText(run.sizes) || "any"),
      run.calls, duration(run.seconds), duration(run.seconds / run.calls),
      rate(gflopsIn(region, run))])),
  runs.flatMap((run) => Object.entries(run.fallbacks ?? {}).map(([reason, count]) =>
    html("p", { class: "verdict bad" }, html("b", {}, `${count} × the original loops`), ` at ${sizesText(run.sizes)}: ${reason}`))));
}

function rewriteCard(region) {
  const plan = region.plan ?? {}, code = region.code;
  const listing = (title, text) => text && html("figure", {}, html("figcaption", {}, title),
    html("pre", { tabindex: 0 }, highlighted(text.replaceAll("    ", "  "))));
  return region.loops_before && card("Loops",
    html("div", { class: "listings" }, listing("Before", region.loops_before), listing("After", region.loops_after)),
    code && facts({
      Guard: region.guard?.length ? [bullets(region.guard), html("small", {}, "If one of these fails, the original loops run.")] : "nothing to test",
      "Floating point": plan.float_changes?.join("; ") || "the same operations in the same order",
      "Scratch memory": plan.scratch_bytes ? `at most ${byteSize(plan.scratch_bytes)}` : "none",
      "Code growth": `${code.operations} operations in ${code.targets.length} new kernel${code.targets.length > 1 ? "s" : ""}, beside the original ${code.source_operations}`,
      "Traffic saved": plan.bytes_saved > 0 && `${byteSize(plan.bytes_saved)} from memory, predicted`,
      Search: `${plan.considered} plans considered, ${plan.pruned} pruned`,
      "Runner-up": plan.runner_up && `${plan.runner_up}, at ${plan.runner_up_ratio?.toFixed(2)} times the predicted time`,
    }));
}

function launchText(launch) {
  const tiles = (launch.lds_tiles ?? []).filter((tile) => tile.conflict_ways > 1)
    .map((tile) => `; padding ${tile.tensor} by ${tile.padding} removes a ${tile.conflict_ways}-way bank conflict`);
  const uncoalesced = (launch.uncoalesced ?? []).map((access) => `; ${access} does not coalesce`);
  return `line ${launch.line}: ${launch.workgroup.join("×")} threads of ${launch.thread_tile.join("×")} elements, `
    + `filling ${figure(100 * Math.min(1, launch.device_fill))}% of the device${[...tiles, ...uncoalesced].join("")}`;
}

function occupancyCard({ device, occupancy, launches, transfer, pays_from: paysFrom, no_plan: noPlan }) {
  if (!occupancy) return noPlan && card(`Occupancy on ${device}`, `No GPU plan: ${noPlan}`);
  const next = occupancy.next_step, limiter = LIMITERS[occupancy.limited_by];
  return card(`Occupancy on ${device}`,
    columns(occupancyChart("VGPRs", occupancy.by_vgprs, occupancy.vgprs, occupancy, String),
      occupancyChart("LDS for each workgroup", occupancy.by_lds, occupancy.lds_bytes, occupancy, byteSize)),
    facts({
      Waves: `${occupancy.waves_per_simd} of ${occupancy.max_waves_per_simd ?? "?"} for each SIMD${limiter ? `, limited by ${limiter}` : ""}`,
      "Next step": next && `${next.waves_per_simd} waves, with ${next.vgprs} VGPRs and ${byteSize(next.lds_bytes)} of LDS`,
      Launches: launches?.length && bullets(launches.map(launchText)),
      Transfers: transfer && `${byteSize(transfer.bytes)} in ${duration(transfer.seconds)}; `
        + (paysFrom ? `offloading would pay from ${sizesText(paysFrom)}` : "offloading would not pay"),
    }));
}

function sourceCard(region) {
  const lines = listings[region.summary.listing] ?? {};
  if (!(region.line in lines)) return card("Source", html("p", { class: "soft" }, `${region.file} was not found when this page was made.`));
  const neighbours = report.regions.filter((other) => other.summary.listing === region.summary.listing && (other === region || !other.trivial));
  const spans = region.nests?.filter((nest) => nest.file === region.file) ?? [];
  const isInside = (number) => number === region.line || spans.some((nest) => number >= nest.line && number <= nest.last_line);
  const numbers = Object.keys(lines).map(Number).filter((number) => Math.abs(number - region.line) < 300);
  return card("Source", html("pre", { class: "source", tabindex: 0 }, numbers.map((number) => [
    number > 1 && !(number - 1 in lines) && html("div", {}, html("span", { class: "number" }, "⋮")),
    html("div", { class: isInside(number) ? `inside ${toneOf(region)}` : undefined },
      html("span", { class: "number" }, number), highlighted(lines[number])),
    neighbours.filter((other) => other.line === number).map((other) =>
      html("button", { type: "button", class: toneOf(other), onclick: () => select(other) }, outcomeOf(other)))])));
}

// `others` are the regions in the table.
function showDetail(region, others) {
  const pane = document.getElementById("detail"), copies = region?.summary.copies;
  pane.replaceChildren();
  if (!region) return;
  const source = sourceCard(region);
  fill(pane, {}, [
    html("h2", {}, region.function, html("span", { class: "mono" }, placeOf(region), copies > 1 && ` · ${copies} copies`)),
    verdict(region), measuredCard(region), !region.rewritten && source, figuresCard(region, others),
    region.nests?.length > 1 && card("Fusion", fusionGraph(region)), rewriteCard(region),
    (region.estimates ?? []).map(occupancyCard), region.rewritten && source]);
  pane.scrollTop = 0;
  const first = source.querySelector(".inside");
  if (first) first.parentNode.scrollTop = first.offsetTop - 80;
}
