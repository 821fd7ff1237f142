// Evaluates the report's formulas, and puts figures into words.
"use strict";

const report = { formulas: {}, regions: [] };

const FUNCTIONS = {
  min: Math.min, max: Math.max, abs: Math.abs, ceil: Math.ceil, floor: Math.floor, log2: Math.log2,
};
// From the loosest to the tightest.
const OPERATORS = [
  { "||": (a, b) => +Boolean(a || b) },
  { "&&": (a, b) => +Boolean(a && b) },
  { "==": (a, b) => +(a === b), "!=": (a, b) => +(a !== b) },
  { "<": (a, b) => +(a < b), "<=": (a, b) => +(a <= b), ">": (a, b) => +(a > b), ">=": (a, b) => +(a >= b) },
  { "+": (a, b) => a + b, "-": (a, b) => a - b },
  { "*": (a, b) => a * b, "/": (a, b) => a / b },
];
const TOKEN = /`[^`]*`|[A-Za-z_$][\w$]*(?:(?:->|\.)[A-Za-z_$][\w$]*)*|[\d.]+(?:e[-+]?\d+)?|[<>=!]=|&&|\|\||\S/g;

// NaN where the formula or one of its values is unknown.
function evaluate(formula, values) {
  const tokens = String(formula ?? "").match(TOKEN) ?? [];
  let at = 0;
  const take = (token) => tokens[at] === token && ++at;
  function list() {
    const items = [conditional()];
    while (take(",")) items.push(conditional());
    take(")");
    return items;
  }
  function operand() {
    if (take("-")) return -operand();
    if (take("(")) return list()[0];
    const token = tokens[at++] ?? "";
    if (Object.hasOwn(FUNCTIONS, token) && take("(")) return FUNCTIONS[token](...list());
    return /^[\d.]/.test(token) ? Number(token) : Number(values[token.replaceAll("`", "")] ?? NaN);
  }
  function binary(level) {
    if (level === OPERATORS.length) return operand();
    let value = binary(level + 1);
    while (Object.hasOwn(OPERATORS[level], tokens[at])) {
      value = OPERATORS[level][tokens[at++]](value, binary(level + 1));
    }
    return value;
  }
  function conditional() {
    const condition = binary(0);
    if (!take("?")) return condition;
    const chosen = conditional();
    take(":");
    const otherwise = conditional();
    return condition ? chosen : otherwise;
  }
  return conditional();
}

// The counts at the given sizes or, with none, as compiled.
function countsOf(region, sizes) {
  const count = (counted) =>
    sizes ? evaluate(counted?.formula, sizes) : counted?.value ?? NaN;
  return Object.fromEntries(["flops", "bytes", "bytes_in", "bytes_out"].map((name) => [name, count(region[name])]));
}

// Of the flops that are really done.  NaN outside the formula's range, and where a call is one thread's share.
function gflopsIn(region, run) {
  const share = 1 - (region.estimates?.find((each) => each.kind === "cpu")?.flops_saved ?? 0);
  const isOutside = Number(evaluate(region.flops_hold_when, run.sizes)) === 0;
  return region.all_threads || isOutside ? NaN : share * countsOf(region, run.sizes).flops * run.calls / run.seconds / 1e9;
}

function figuresOf(region, estimate, sizes) {
  const figures = { flops_saved: 0, ...estimate, ...countsOf(region, sizes) };
  if (!sizes) return figures;
  const held = evaluate(report.formulas.held_bytes, figures), levels = Object.entries(estimate.levels ?? {});
  const [level, rates] = levels.find(([, { capacity }]) => held <= (capacity ?? -1)) ?? levels.at(-1) ?? [];
  if (held >= 0 && level) Object.assign(figures, { level, gb_per_s: rates.gb_per_s });
  for (const [name, formula] of Object.entries(report.formulas)) figures[name] = evaluate(formula, figures);
  if (figures.ridge) figures.bound = figures.intensity >= figures.ridge ? "compute" : "memory";
  return figures;
}

function figure(value) {
  if (!Number.isFinite(value)) return "–";
  if (Math.abs(value) >= 1e6) return value.toExponential(0);
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(value >= 10 ? 3 : 2)));
}

function scaled(value, base, units) {
  if (!Number.isFinite(value)) return "–";
  const step = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log(value) / Math.log(base) + 1e-9) || 0));
  return figure(value / base ** step) + units[step];
}

const duration = (seconds) => scaled((seconds ?? NaN) * 1e9, 1000, [" ns", " µs", " ms", " s"]);
const byteSize = (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
const amount = (count) => scaled(count, 1000, ["", "k", "M", "G", "T", "P"]);
const rate = (gflops) => scaled((gflops ?? NaN) * 1000, 1000, [" MFLOP/s", " GFLOP/s", " TFLOP/s", " PFLOP/s"]);
const sizesText = (sizes) => Object.entries(sizes ?? {}).map(([name, value]) => `${name}=${value}`).join(", ");
