// Kernels on this machine's roofline, and each class's remedy.

import { fill, hideTip, html, showTip, svg } from "./dom.js";
import { classChip, classColour, count, metric, place, plural } from "./format.js";
import { sourceAddress, store, watch } from "./store.js";

const [WIDTH, LEFT, RIGHT, TOP, BOTTOM, LANE] = [640, 112, 620, 26, 236, 17];
const giga = (value) => String(Number((value / 1e9).toPrecision(3)));
const steps = (low, high) => Array.from({ length: high - low + 1 }, (_, step) => low + step);
const powerOfTwo = (power) => (power < 0 ? `1/${2 ** -power}` : String(2 ** power));

export function roofline(kernels) {
  const figure = html("figure");
  const members = (name) => kernels.filter((loop) => loop.class === name).length;
  const remedy = ([name, text]) =>
    members(name) > 0 &&
    html(
      "div.remedy",
      null,
      classChip(name),
      html("span.muted", null, count(members(name))),
      html("p", null, text),
    );
  watch(figure, () => fill(figure, plot(kernels)));
  return html(
    "div.roofline",
    null,
    figure,
    html("div", null, Object.entries(store.setting.remedies).map(remedy)),
  );
}

/** Kernels of one class and nearly one intensity share a dot. */
function clusters(kernels) {
  const found = new Map();
  for (const loop of kernels.filter((loop) => metric(loop, "BF") > 0)) {
    const power = -Math.log2(metric(loop, "BF"));
    const key = `${loop.class} ${Math.round(power * 6)}`;
    if (!found.has(key)) found.set(key, { power, name: loop.class, loops: [] });
    found.get(key).loops.push(loop);
  }
  return [...found.values()].sort((one, other) => other.loops.length - one.loops.length);
}

function plot(kernels) {
  const { missing, bandwidth, peak, processor } = store.setting.roofline;
  if (missing) return html("p.empty", null, `This machine's roofline could not be measured: ${missing}`);
  const dots = clusters(kernels);
  const lanes = [...new Set(dots.map(({ name }) => name))];
  const ridge = Math.log2(peak / bandwidth);
  const powers = [ridge - 2, ridge + 1, ...dots.map(({ power }) => power)];
  const [low, high] = [Math.floor(Math.min(...powers) - 0.3), Math.ceil(Math.max(...powers) + 0.3)];
  const roof = (power) => Math.min(peak, bandwidth * 2 ** power);
  const [floor, ceiling] = [Math.floor(Math.log2(roof(low) / 1e9)), Math.ceil(Math.log2(peak / 1e9) + 0.3)];
  const x = (power) => LEFT + ((RIGHT - LEFT) * (power - low)) / (high - low);
  const y = (rate) => BOTTOM - ((BOTTOM - TOP) * (Math.log2(rate / 1e9) - floor)) / (ceiling - floor);
  const laneY = (name) => BOTTOM + 18 + LANE * lanes.indexOf(name);
  const foot = BOTTOM + 14 + LANE * lanes.length;
  const line = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2 });
  const text = (x, y, anchor, words, style) =>
    svg("text", { x, y, "text-anchor": anchor, class: style }, words);
  const thinned = (ticks) => ticks.filter((tick) => ticks.length < 12 || tick % 2 === 0);
  const outline = [low, ridge, high].map((power) => `${x(power)},${y(roof(power))}`).join(" ");
  const dot = (cluster, cy) => mark(cluster, x(cluster.power), cy, roof(cluster.power));
  const middle = (low + ridge) / 2;
  const slope = (Math.atan2(y(peak) - y(roof(low)), x(ridge) - x(low)) * 180) / Math.PI;

  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${foot + 38}`, role: "img", "aria-label": "Roofline" },
    thinned(steps(low, high)).map((power) => [
      line(x(power), TOP, x(power), foot),
      text(x(power), foot + 14, "middle", powerOfTwo(power)),
    ]),
    thinned(steps(floor, ceiling)).map((power) => {
      const level = y(2 ** power * 1e9);
      return [line(LEFT, level, RIGHT, level), text(LEFT - 8, level + 4, "end", powerOfTwo(power))];
    }),
    text(LEFT - 8, TOP - 14, "end", "GFLOP/s"),
    text((LEFT + RIGHT) / 2, foot + 33, "middle", `flops per byte (1 / B/F, ES${store.scheme})`),
    svg("polygon", { class: "under", points: `${outline} ${RIGHT},${BOTTOM} ${LEFT},${BOTTOM}` }),
    svg("polyline", { class: "roof", points: outline }),
    text(RIGHT - 4, y(peak) - 11, "end", `peak ${giga(peak)} GFLOP/s`, "limit"),
    svg(
      "g",
      { transform: `translate(${x(middle)} ${y(roof(middle))}) rotate(${slope})` },
      text(0, -13, "middle", `memory ${giga(bandwidth)} GB/s`, "limit"),
    ),
    lanes.map((name) => text(LEFT - 8, laneY(name) + 4, "end", name ?? "kernel")),
    dots.map((cluster) => [dot(cluster, y(roof(cluster.power))), dot(cluster, laneY(cluster.name))]),
  );
  const unplotted = kernels.length - dots.reduce((sum, { loops }) => sum + loops.length, 0);
  const caption = `Measured on one core of ${processor}. A dot is a bound for data in memory, not a measured speed.`;
  return [
    drawing,
    html(
      "figcaption.muted",
      null,
      caption,
      unplotted > 0 && ` Left out: ${plural(unplotted, "kernel")} with no B/F.`,
    ),
  ];
}

function mark({ name, loops }, cx, cy, bound) {
  const onmouseenter = (event) =>
    showTip(
      event.target,
      html("div", null, classChip(name), ` at most ${giga(bound)} GFLOP/s`),
      loops
        .slice(0, 5)
        .map((loop) => html("div", null, loop.routine, " ", html("span.muted", null, place(loop)))),
      loops.length > 5 && html("div.muted", null, `and ${count(loops.length - 5)} more`),
    );
  const r = Math.min(8, 4 + Math.log2(loops.length) / 2);
  return svg(
    "a",
    { href: sourceAddress(loops[0]), tabindex: -1 },
    svg("circle", { cx, cy, r, fill: classColour(name), onmouseenter, onmouseleave: hideTip }),
  );
}
