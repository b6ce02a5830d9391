// What the pages share: talking to the server, the keys, undo, and the participant's name.

export const $ = (id) => document.getElementById(id);
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const KEYS = { ArrowDown: "skip", u: "undo", Backspace: "undo" };
// Nobody has looked at a question this soon after the last press: that is a double press.
const BOUNCE_MS = 250;

let draw = null;
let state = null;
let busy = false;
let lastPress = -Infinity;
let requests = 0;
let refusal = "";

function show(next) {
  if (!state) $("participant").value = sessionStorage.getItem("participant") ?? next.participant;
  $("skip").disabled = !next.question;
  $("undo").disabled = !next.can_undo;
  draw(next, state);
  state = next;
}

async function send(url, options) {
  const mine = ++requests;
  try {
    const response = await fetch(url, options);
    const next = await response.json();
    if (mine === requests) {
      // Otherwise a later request has overtaken this one.
      show(next);
      if (options) refusal = response.ok ? "" : response.status === 409 ? "That question was out of date. Here is the current one." : next.trouble;
      $("notice").textContent = refusal || next.trouble;
    }
    return response.ok;
  } catch {
    $("notice").textContent = "maniport is not running. Start it again to go on; the counted answers are safe.";
    return false;
  }
}

/** Send a reply to the open question, and tell whether it was saved. */
export async function act(action, label) {
  if (busy || !state || performance.now() - lastPress < BOUNCE_MS) return false;
  if (!(action === "undo" ? state.can_undo : state.question)) return false;
  busy = true;
  lastPress = performance.now();
  const body = JSON.stringify({ action, label, token: state.token, participant: $("participant").value });
  const saved = await send("/answer", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  busy = false;
  return saved;
}

/** `drawState(next, last)` shows a state, and `handlerFor(key)` gives what a key does, if anything. */
export function start(drawState, handlerFor) {
  draw = drawState;
  for (const action of ["skip", "undo"]) $(action).addEventListener("click", () => act(action));
  $("participant").addEventListener("input", (event) => sessionStorage.setItem("participant", event.target.value));
  document.addEventListener("keydown", (event) => {
    if (event.target instanceof HTMLInputElement) {
      if (event.key === "Escape" || (event.key === "Enter" && !event.target.form)) event.target.blur();
      return;
    }
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const handler = key in KEYS ? () => act(KEYS[key]) : handlerFor(key);
    if (!handler || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (!event.repeat) handler();
  });
  send("/state");
  setInterval(() => busy || document.hidden || send("/state"), 700);
}
