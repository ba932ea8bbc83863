const table = document.querySelector("#students");
if (table) {
  const body = table.tBodies[0], filters = document.querySelector("#filters");
  const [search, show] = filters.querySelectorAll("input, select");
  filters.hidden = false;
  filters.oninput = filters.onchange = () => {
    for (const row of body.rows) {
      const named = row.cells[0].textContent.toLowerCase().includes(search.value.trim().toLowerCase());
      row.hidden = !named || !` ${row.dataset.has} `.includes(` ${show.value} `);
    }
    filters.querySelector("output").value = `${[...body.rows].filter(row => !row.hidden).length} of ${body.rows.length} shown`;
  };
  const collator = new Intl.Collator(undefined, { numeric: true });
  for (const button of table.querySelectorAll("th button")) {
    button.addEventListener("click", () => {
      const header = button.parentNode, sign = header.ariaSort === "ascending" ? -1 : 1;
      const key = row => row.cells[header.cellIndex].dataset.key;
      const compare = header.cellIndex ? (a, b) => key(a) - key(b) : (a, b) => collator.compare(key(a), key(b));
      for (const other of header.parentNode.cells) other.ariaSort = null;
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      body.append(...[...body.rows].sort((a, b) => sign * compare(a, b)));
    });
  }
}

// The rest serves the web app, which also works without it.
for (const zone of document.querySelectorAll("form.drop")) {
  const input = zone.querySelector("input[type=file]");
  zone.addEventListener("dragover", event => { event.preventDefault(); zone.classList.add("over"); });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", event => {
    event.preventDefault();
    zone.classList.remove("over");
    input.files = event.dataTransfer.files;
    zone.requestSubmit();
  });
}
for (const form of document.querySelectorAll("form[data-reread]")) {
  // What is confirmed must be what was shown.
  form.addEventListener("change", () => document.querySelector("#confirm")?.setAttribute("hidden", ""));
}
const bar = document.querySelector("progress[data-from]");
if (bar) {
  setInterval(async () => {
    const work = await (await fetch(bar.dataset.from)).json();
    if (!work.is_running) location.reload();
    if (!work.stage) return;
    bar.value = work.share;
    const said = document.querySelector("#stage");
    if (said.textContent !== work.stage) said.textContent = work.stage;
  }, 1000);
}
