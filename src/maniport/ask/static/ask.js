import { $, act, element, start } from "./page.js";

const COLOURS = ["#2668ad", "#e07b1a", "#2e8b57", "#b03a8e", "#6b5b3e", "#17a2b8"];
const KEYS = { ArrowLeft: "left", ArrowRight: "right" };

function coloured(tag, properties, dataset) {
  const made = element(tag, properties);
  made.style.setProperty("--colour", COLOURS[dataset % COLOURS.length]);
  return made;
}

function showItem(card, item, several) {
  const name = several ? `${item.dataset}: ${item.id}` : item.id;
  const lines = item.fields.map(([column, value]) => element("span", { textContent: `${column}: ${value}` }));
  // A file's name could give the answer away, so pictures stand alone.
  const head = item.picture
    ? element("img", { src: item.picture, alt: name })
    : element("span", { className: "name", textContent: name });
  card.replaceChildren(head, ...lines);
}

function showMap(points, fresh) {
  const map = $("map");
  if (fresh) {
    const mark = (p) => coloured(p.picture ? "img" : "span", p.picture ? { src: p.picture, alt: "" } : {}, p.dataset);
    map.replaceChildren(...points.map(mark));
  }
  const ranges = [0, 1].map((axis) => {
    const values = points.map((point) => point.at[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const span = Math.max(...ranges.map(([low, high]) => high - low)) || 1;
  points.forEach((point, i) => {
    const [left, top] = ranges.map(([low, high], axis) => `${50 + (88 * (point.at[axis] - (low + high) / 2)) / span}%`);
    Object.assign(map.children[i].style, { left, top });
  });
}

function describeChecks({ right, total }) {
  if (total < 5) return "";
  const advice = total >= 15 && right >= 0.9 * total ? "You can stop whenever you like." : "Stop when that no longer rises.";
  return `The alignment predicted ${right} of your last ${total} spot checks. ${advice}`;
}

function describeOverall(overall) {
  return overall ? `Over all ${overall.total} spot checks, it gets ${Math.round(100 * overall.score)}% right when they are hidden from it.` : "";
}

function draw(next, last) {
  if (next.token !== last?.token) {
    $("wording").textContent = next.question ? next.wording : "There are no questions left.";
    $("question").hidden = !next.question;
    next.question?.forEach((item, i) => showItem($(["anchor", "left", "right"][i]), item, next.datasets.length > 1));
    $("legend").replaceChildren(...next.datasets.map((name, i) => coloured("span", { textContent: name }, i)));
  }
  $("count").textContent = `${next.answered} answer${next.answered === 1 ? "" : "s"} saved.`;
  $("checks").textContent = describeChecks(next.checks);
  $("overall").textContent = describeOverall(next.overall);
  showMap(next.map, next.map.length !== last?.map.length || next.map[0]?.picture !== last?.map[0]?.picture);
}

for (const action of Object.values(KEYS)) $(action).addEventListener("click", () => act(action));
start(draw, (key) => key in KEYS && (() => act(KEYS[key])));
