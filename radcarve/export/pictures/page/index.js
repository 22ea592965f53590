const body = document.querySelector("tbody");
const form = document.querySelector("form");
const more = document.getElementById("more");
const page = Number(body.dataset.page);
const drafts = [...body.children, ...document.querySelector("template").content.children].map((row) => ({
  row,
  text: row.textContent.toLowerCase(),
}));
let shown = page;

function show() {
  const words = form.words.value.toLowerCase().split(/\s+/);
  const kinds = [...form.querySelectorAll(":checked")].map((box) => box.value);
  const found = drafts.filter(
    ({ row, text }) => words.every((word) => text.includes(word)) && kinds.every((kind) => row.classList.contains(kind)),
  );
  body.replaceChildren(...found.slice(0, shown).map(({ row }) => row));
  form.querySelector("output").value = `${found.length} of ${drafts.length}`;
  more.hidden = found.length <= shown;
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  shown = page;
  show();
});
more.addEventListener("click", () => {
  shown += page;
  show();
});
// Not at once, since a browser restores the form after the Back button.
addEventListener("pageshow", show);
