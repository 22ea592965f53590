const film = document.querySelector(".film");
const passages = [...document.querySelectorAll(".passage")];
let hovered = null;
let focused = null;
let kept = null;

function show() {
  const current = (hovered ?? focused ?? kept)?.dataset.passage;
  film.classList.toggle("pointed", current !== undefined);
  for (const element of document.querySelectorAll("[data-passage]")) {
    element.classList.toggle("lit", element.dataset.passage.split(" ").includes(current));
  }
  for (const passage of passages) passage.setAttribute("aria-pressed", passage === kept);
}

function on(target, type, change) {
  target.addEventListener(type, (event) => {
    change(event);
    show();
  });
}

passages.forEach((passage, index) => {
  on(passage, "pointermove", () => (hovered = passage));
  on(passage, "pointerleave", () => (hovered = null));
  // A click focuses too, but only the keyboard's focus stands in for the pointer.
  on(passage, "focus", () => {
    if (passage.matches(":focus-visible")) [hovered, focused] = [null, passage];
  });
  on(passage, "blur", () => (focused = null));
  on(passage, "click", () => (kept = kept === passage ? null : passage));
  on(passage, "keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    passages[index + step]?.focus();
  });
});
on(document, "keydown", (event) => {
  if (event.key === "Escape") hovered = focused = kept = null;
});
on(document.getElementById("bare"), "change", (event) => film.classList.toggle("bare", event.target.checked));

const copy = document.getElementById("copy");
copy.addEventListener("click", async () => {
  const plain = document.getElementById("plain");
  const text = plain.querySelector("textarea");
  let copied = true;
  try {
    await navigator.clipboard.writeText(text.value);
  } catch {
    // A page that is served over plain HTTP has no clipboard object.
    plain.open = true;
    text.select();
    copied = document.execCommand("copy");
  }
  copy.textContent = copied ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (copy.textContent = "Copy text"), 3000);
});
