"use strict";
// The browser keeps each verdict with the one that the page was written with. Once a later audit has written another,
// that one stands. A verdict is stored by itself, so that two tabs do not overwrite each other's.
const cases = JSON.parse(document.getElementById("cases").textContent);
const element = (id) => document.getElementById(id);
const written = (each) => JSON.stringify([each.verdict, each.comment]);
const stored = new Map();
let storageWorks = true;
let marked = true;

function load(name) {
  try {
    return JSON.parse(localStorage.getItem(`radcarve ${location.pathname} ${name}`)) ?? stored.get(name);
  } catch {
    return stored.get(name);
  }
}

function keep(name, value) {
  stored.set(name, value);
  try {
    localStorage.setItem(`radcarve ${location.pathname} ${name}`, JSON.stringify(value));
  } catch {
    storageWorks = false;
  }
}

function judgement(each) {
  const own = (!storageWorks && stored.get(each.id)) || load(each.id);
  return own?.over === written(each) ? own : { verdict: each.verdict, comment: each.comment, saved: true };
}

function judge(change) {
  const each = cases[at];
  keep(each.id, { ...judgement(each), ...change, over: written(each), saved: false });
  showProgress();
}

function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function statement(title, said) {
  const probability = said.probability === null ? "" : `, probability ${said.probability.toFixed(2)}`;
  const found = said.sentence ? said.text.indexOf(said.sentence) : -1;
  const cited = make("mark", {}, said.sentence);
  const text =
    found >= 0
      ? [said.text.slice(0, found), cited, said.text.slice(found + said.sentence.length)]
      : [cited, said.sentence && "\n", said.text];
  const link = said.link ? [make("a", { href: said.link, target: "_blank", className: "note" }, "Open the draft")] : [];
  const heading = make("h2", {}, title, make("span", {}, ` – ${said.status}${probability}`));
  return make("section", {}, heading, make("p", {}, ...text), ...link);
}

function figure(view) {
  const image = make("img", { src: view.picture ?? view.overlay, alt: "The radiograph" });
  image.onerror = () => image.parentNode?.replaceChildren(make("p", {}, "The picture has been moved or deleted."));
  const drawing = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  if (marked && view.picture && view.size) {
    // The boxes are in the source's pixels, which need not be square.
    image.onload = () => {
      const [width, height] = [image.naturalWidth, image.naturalHeight];
      const [across, down] = [width / view.size[0], height / view.size[1]];
      drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
      for (const [x0, y0, x1, y1] of view.boxes) {
        const box = drawing.appendChild(document.createElementNS(drawing.namespaceURI, "rect"));
        const place = { x: x0 * across, y: y0 * down, width: (x1 - x0) * across, height: (y1 - y0) * down };
        for (const [name, value] of Object.entries(place)) box.setAttribute(name, value);
      }
    };
  }
  return make("figure", {}, image, drawing);
}

function show(index) {
  at = Math.max(0, Math.min(index, cases.length - 1));
  const each = cases[at];
  keep("place", each.id);
  element("title").textContent = `${each.kind[0].toUpperCase()}${each.kind.slice(1)}: ${each.finding}`;
  element("study").textContent = [each.study, each.date, `row ${each.row} of the table`].filter(Boolean).join(" · ");
  const drafts = each.drafts.map((draft) => statement(`Draft of ${draft.model}`, draft));
  element("statements").replaceChildren(statement("Signed report, as we read it", each.signed), ...drafts);
  element("statements").scrollTop = 0;
  const missing = make("p", {}, `No picture of this study was kept. Open ${each.study} in your viewer.`);
  element("views").replaceChildren(...(each.views.length ? each.views.map(figure) : [missing]));
  element("comment").value = judgement(each).comment;
  element("marks").setAttribute("aria-pressed", marked);
  showProgress();
}

function showProgress() {
  const all = cases.map(judgement);
  const [judged, unsaved] = [all.filter((own) => own.verdict).length, all.filter((own) => !own.saved).length];
  element("progress").textContent = `Case ${at + 1} of ${cases.length}; ${judged} judged`;
  const risk = storageWorks ? "" : ". This browser cannot keep them: save before you leave";
  element("unsaved").textContent = unsaved ? `${unsaved} not yet saved to a file${risk}` : "";
  for (const button of verdictButtons) button.setAttribute("aria-pressed", button.dataset.verdict === all[at].verdict);
}

function nextUnjudged() {
  const later = (_, index) => !judgement(cases[(at + 1 + index) % cases.length]).verdict;
  const step = cases.findIndex(later);
  show(step < 0 ? at : (at + 1 + step) % cases.length);
}

function save() {
  const cell = (text) => `"${String(text).replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const rows = [["case", "verdict", "comment", "study", "finding"]];
  for (const each of cases) {
    const own = judgement(each);
    if (own.verdict || own.comment) rows.push([each.id, own.verdict, own.comment, each.study, each.finding]);
    if (!own.saved) keep(each.id, { ...own, saved: true });
  }
  const file = new Blob(["\ufeff", ...rows.map((row) => `${row.map(cell).join(",")}\r\n`)], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: "verdicts.csv" }).click();
  showProgress();
}

const verdictButtons = [...document.querySelectorAll("[data-verdict]")];
for (const button of verdictButtons) {
  button.onclick = () => {
    judge({ verdict: button.dataset.verdict });
    show(at + 1);
  };
}
element("previous").onclick = () => show(at - 1);
element("next").onclick = () => show(at + 1);
element("open").onclick = nextUnjudged;
element("save").onclick = save;
element("marks").onclick = () => {
  marked = !marked;
  show(at);
};
element("comment").oninput = (event) => judge({ comment: event.target.value });

const shortcuts = { arrowleft: "previous", arrowright: "next", n: "open", m: "marks", s: "save" };
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target === element("comment")) {
    if (key === "enter" || key === "escape") event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // A key that is held down must not judge cases that nobody has seen.
  if (/^[1-4]$/.test(key)) {
    if (!event.repeat) verdictButtons[key - 1].click();
  } else if (key === "c") element("comment").focus();
  else if (key === "arrowdown" || key === "arrowup") element("statements").scrollBy(0, key === "arrowup" ? -80 : 80);
  else if (Object.hasOwn(shortcuts, key)) element(shortcuts[key]).click();
  else return;
  event.preventDefault();
});
addEventListener("beforeunload", (event) => {
  if (!storageWorks && cases.some((each) => !judgement(each).saved)) event.preventDefault();
});

let at = cases.findIndex((each) => each.id === load("place"));
show(at < 0 ? cases.findIndex((each) => !judgement(each).verdict) : at);
