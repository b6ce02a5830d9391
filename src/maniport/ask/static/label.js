import { $, act, element, start } from "./page.js";

const MOST_RANGES = 16;
const percent = (share) => `${Math.round(100 * share)}%`;
let classes = [];

function nest(tag, properties, children) {
  const made = element(tag, properties);
  made.append(...children);
  return made;
}

/** Rows as pictures, or as a table. A file's name could give the class away, so it is not shown. */
function showRows(items, headed) {
  const names = [...new Set(items.flatMap((item) => item.fields.map(([name]) => name)))];
  const line = (tag, texts) => nest("tr", {}, texts.map((text) => element(tag, { textContent: text })));
  const lines = items.map((item) => line("td", names.map((name) => (name === "..." && !headed ? "" : (new Map(item.fields).get(name) ?? "")))));
  const pictures = items.filter((item) => item.picture).map((item) => element("img", { src: item.picture, alt: headed ? item.id : "" }));
  const isHeaded = headed || names.join() !== headings().join();
  return [
    ...(pictures.length ? [nest("div", { className: "pictures" }, pictures)] : []),
    ...(names.length ? [nest("table", {}, isHeaded ? [line("th", names), ...lines] : lines)] : []),
  ];
}

function headings() {
  return [...$("row").querySelectorAll("th")].map((cell) => cell.textContent);
}

function choice({ name, key, examples }) {
  const title = [element("strong", { textContent: name }), ...(key ? [" ", element("kbd", { textContent: key.toUpperCase() })] : [])];
  const button = nest("button", { className: examples.length ? "card" : "", value: name }, [...title, ...showRows(examples, false)]);
  button.addEventListener("click", () => act("label", name));
  return button;
}

function showQuestion({ question, classes: offered }) {
  classes = offered;
  $("wording").textContent = question ? "Which class is this?" : "There are no rows left.";
  $("question").hidden = !question;
  if (!question) return;
  const name = question.picture ? [] : [element("span", { className: "name", textContent: `Row ${question.id}` })];
  $("row").replaceChildren(...name, ...showRows([question], true));
  $("likely").replaceChildren(...classes.filter((own) => own.examples.length).map(choice));
  $("others").replaceChildren(...classes.filter((own) => !own.examples.length && own.key).map(choice));
  $("names").replaceChildren(...classes.map((own) => element("option", { value: own.name })));
}

function bar([labels, low, expected, high]) {
  const [band, mark] = [element("span"), element("b")];
  Object.assign(band.style, { left: `${100 * low}%`, width: `${100 * (high - low)}%` });
  mark.style.left = `${100 * expected}%`;
  const title = `${percent(expected)}, from ${percent(low)} to ${percent(high)}`;
  return nest("div", { className: "step" }, [element("span", { textContent: labels }), nest("span", { className: "range", title }, [band, mark])]);
}

function showRanges({ ranges, answered }) {
  const [fitted, low, expected, high] = ranges.at(-1);
  const stride = Math.ceil(ranges.length / MOST_RANGES);
  $("ranges").replaceChildren(...ranges.filter((_, i) => i % stride === 0 || i === ranges.length - 1).map(bar));
  $("estimate").textContent = `Expected accuracy: ${percent(expected)}, and probably between ${percent(low)} and ${percent(high)}.`;
  const advice = answered < 10 ? "About ten labels settle most of the doubt." : "Stop when the range is narrow enough for you.";
  $("advice").textContent = fitted === answered ? advice : "Updating the range…";
}

function draw(next, last) {
  if (next.token !== last?.token) showQuestion(next);
  $("count").textContent = `${next.answered} label${next.answered === 1 ? "" : "s"} saved.`;
  if (JSON.stringify([next.ranges, next.answered]) !== JSON.stringify([last?.ranges, last?.answered])) showRanges(next);
}

$("naming").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await act("label", $("name").value)) {
    $("name").value = "";
    document.activeElement.blur();
  }
});

start(draw, (key) => {
  const chosen = classes.find((own) => own.key === key);
  return key === "n" ? () => $("name").focus() : chosen && (() => act("label", chosen.name));
});
