// Appended to the page of docs/examples/network.  It uses the page as a reader would, and logs
// PASSED at the end; anything else on the console is a failure.
(() => {
  const check = (holds, what) => holds || console.error(`FAILED: ${what}`);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const text = (selector) => document.querySelector(selector).textContent;
  const names = () => all("#list tbody b").map((name) => name.textContent);
  const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  function enter(input, value) {
    input.value = value;
    input.dispatchEvent(new Event(input.matches("select") ? "change" : "input"));
  }

  enter(byId("show"), "all");
  check(names().length === report.regions.length, "each region has a row");
  for (const row of all("#list tbody tr")) {
    row.click();
    check(!/undefined|NaN|null|\[object/.test(byId("detail").innerHTML), `the details of ${text("h2")}`);
  }
  for (const region of report.regions.filter((each) => each.flops?.value)) {
    for (const estimate of region.estimates.filter((each) => each.seconds)) {
      const figures = figuresOf(region, estimate, region.sizes);
      for (const name of ["intensity", "attainable_gflops", "seconds"]) {
        check(Math.abs(figures[name] / estimate[name] - 1) < 1e-3, `${name} of ${region.function} by formula`);
      }
    }
  }
  check(evaluate("`size(a,1)` > 2 && a->n != 0 ? max(-1, 7 - 2 - 1) / 8 : 9", { "size(a,1)": 3, "a->n": 1 }) === 0.5, "the syntax of formulas");

  all("#list th button")[0].click();
  const sorted = names().join();
  all("#list th button")[0].click();
  check(sorted.startsWith("layer,") && names().reverse().join() === sorted, "sorting");

  press("/");
  enter(document.activeElement, "SPARSE.c solve");
  check(names().length > 0 && names().every((name) => name === "solve"), "filtering");
  enter(byId("filter"), "no such thing");
  check(names().length === 0 && text("#count") === "No region matches.", "an empty table");
  enter(byId("filter"), "layers.c");
  press("ArrowDown");
  press("ArrowDown");
  check(names()[1] === "normalise" && text("h2").startsWith("normalise"), "the keyboard");

  enter(byId("filter"), "matmul");
  check(all(".roofline").length === 2 && all(".graph .gone").length > 0, "the charts");
  check(text(".source").includes("sum += x[i * inputs + k]"), "the source");
  check(text(".source").includes('\u003c/script><b id="injected">é'), "markup in the source stays text");
  const ceiling = () => document.querySelector(".own .ceiling").getAttribute("points"), before = ceiling();
  for (const input of all(".sizes input")) enter(input, 10);
  check(text("#flops") === "2.1k" && ceiling() !== before, "changing the sizes");
  document.querySelector(".sizes button").click();
  check(ceiling() === before, "resetting them");

  const background = () => getComputedStyle(document.body).backgroundColor, light = background();
  byId("theme").click();
  check(background() !== light, "the dark theme");
  console.log("PASSED");
})();
