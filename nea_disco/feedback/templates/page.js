const table = document.querySelector("#students");
if (table) {
  const body = table.tBodies[0];
  const filters = document.querySelector("#filters");
  const [search, show] = filters.querySelectorAll("input, select");
  const collator = new Intl.Collator(undefined, { numeric: true });
  // The browser's history keeps the view, so that Back returns to it.
  const view = { search: "", show: "all", column: null, sign: 1, ...history.state };
  const filter = () => {
    view.search = search.value;
    view.show = show.value;
    for (const row of body.rows) {
      const named = row.cells[0].textContent.toLowerCase().includes(view.search.trim().toLowerCase());
      row.hidden = !named || !` ${row.dataset.has} `.includes(` ${view.show} `);
    }
    filters.querySelector("output").value = `${[...body.rows].filter(row => !row.hidden).length} of ${body.rows.length} shown`;
    history.replaceState(view, "");
  };
  const sort = () => {
    const headers = table.tHead.rows[0].cells;
    const key = row => row.cells[view.column].dataset.key;
    const compare = view.column ? (a, b) => key(a) - key(b) : (a, b) => collator.compare(key(a), key(b));
    for (const header of headers) header.ariaSort = null;
    headers[view.column].ariaSort = view.sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((a, b) => view.sign * compare(a, b)));
    history.replaceState(view, "");
  };
  filters.hidden = false;
  filters.oninput = filters.onchange = filter;
  for (const button of table.querySelectorAll("th button")) {
    button.addEventListener("click", () => {
      view.column = button.parentNode.cellIndex;
      view.sign = button.parentNode.ariaSort === "ascending" ? -1 : 1;
      sort();
    });
  }
  search.value = view.search;
  show.value = view.show;
  if (!show.value) show.value = "all";
  filter();
  if (view.column !== null) sort();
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
for (const choice of document.querySelectorAll("#hand-ins select")) {
  const showName = () => choice.nextElementSibling.hidden = !["new", "copy"].includes(choice.value);
  choice.addEventListener("change", showName);
  addEventListener("pageshow", showName);
}

const corrections = document.querySelector("#corrections");
if (corrections) {
  const state = document.querySelector("#save-state");
  // These came back from the server because they could not be saved, so only the Save button may store them.
  const wereRefused = "unsaved" in corrections.dataset;
  let isUnsaved = wereRefused;
  const saveAndThen = async (event, next) => {
    if (!isUnsaved || wereRefused) return;
    event.preventDefault();
    const body = new URLSearchParams(new FormData(corrections));
    const answer = await fetch(corrections.action, { method: "POST", body }).catch(() => null);
    if (!answer) {
      state.textContent = "Not saved: the app does not answer. Start it again, and then press Save.";
      return state.scrollIntoView();
    }
    const seen = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("[name=seen]");
    if (!answer.ok || !seen) return corrections.requestSubmit();
    corrections.elements.seen.value = seen.value;
    isUnsaved = false;
    state.textContent = "Saved.";
    next();
  };
  for (const kind of ["input", "change"]) {
    corrections.addEventListener(kind, () => { isUnsaved = true; state.textContent = "Not saved yet."; });
  }
  corrections.addEventListener("submit", () => isUnsaved = false);
  for (const link of document.querySelectorAll("a[href^='/']")) {
    link.addEventListener("click", event => event.ctrlKey || event.metaKey || saveAndThen(event, () => link.click()));
  }
  for (const form of document.querySelectorAll("form:not(#corrections)")) {
    form.addEventListener("submit", event => saveAndThen(event, () => form.requestSubmit(event.submitter)));
  }
  addEventListener("beforeunload", event => isUnsaved && event.preventDefault());
}

addEventListener("submit", event => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  const button = event.submitter ?? form.querySelector("button");
  const words = button.textContent;
  const rest = () => { form.ariaBusy = null; button.textContent = words; };
  form.ariaBusy = "true";
  button.textContent = "Working…";
  addEventListener("pageshow", rest, { once: true });
  // The teacher may have stopped the page from loading. The server does the same work only once.
  setTimeout(rest, 30000);
});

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
