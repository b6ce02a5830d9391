"use strict";

const $ = (id) => document.getElementById(id);
const COLOURS = ["#2668ad", "#e07b1a", "#2e8b57", "#b03a8e", "#6b5b3e", "#17a2b8"];
const KEYS = { ArrowLeft: "left", ArrowRight: "right", ArrowDown: "skip", u: "undo", U: "undo", Backspace: "undo" };
// Nobody has looked at a question this soon after the last press: that is a double press.
const BOUNCE_MS = 250;

let state = null;
let busy = false;
let lastPress = -Infinity;
let requests = 0;

function element(tag, properties, dataset) {
  const made = Object.assign(document.createElement(tag), properties);
  if (dataset !== undefined) made.style.setProperty("--colour", COLOURS[dataset % COLOURS.length]);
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
    const mark = (p) => element(p.picture ? "img" : "span", p.picture ? { src: p.picture, alt: "" } : {}, p.dataset);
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

function show(next) {
  if (!state) $("participant").value = sessionStorage.getItem("participant") ?? next.participant;
  if (next.token !== state?.token) {
    $("wording").textContent = next.question ? next.wording : "There are no questions left.";
    $("question").hidden = $("skip").disabled = !next.question;
    next.question?.forEach((item, i) => showItem($(["anchor", "left", "right"][i]), item, next.datasets.length > 1));
    $("legend").replaceChildren(...next.datasets.map((name, i) => element("span", { textContent: name }, i)));
  }
  $("undo").disabled = !next.can_undo;
  $("count").textContent = `${next.answered} answer${next.answered === 1 ? "" : "s"} saved.`;
  $("checks").textContent = describeChecks(next.checks);
  showMap(next.map, next.map.length !== state?.map.length || next.map[0]?.picture !== state?.map[0]?.picture);
  state = next;
}

async function send(url, options) {
  const mine = ++requests;
  try {
    const response = await fetch(url, options);
    const next = await response.json();
    if (mine !== requests) return; // a later request has overtaken this one
    show(next);
    $("notice").textContent = response.status === 409 ? "That question was out of date. Here is the current one." : next.trouble;
  } catch {
    $("notice").textContent = "maniport is not running. Start it again to go on; the counted answers are safe.";
  }
}

async function act(action) {
  if (busy || !state || performance.now() - lastPress < BOUNCE_MS || $(action).disabled) return;
  busy = true;
  lastPress = performance.now();
  const body = JSON.stringify({ action, token: state.token, participant: $("participant").value });
  await send("/answer", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  busy = false;
}

for (const action of ["left", "right", "skip", "undo"]) $(action).addEventListener("click", () => act(action));
$("participant").addEventListener("input", (event) => sessionStorage.setItem("participant", event.target.value));
document.addEventListener("keydown", (event) => {
  if (event.target === $("participant")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
  } else if (event.key in KEYS && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    if (!event.repeat) act(KEYS[event.key]);
  }
});

send("/state");
setInterval(() => busy || document.hidden || send("/state"), 2000);
