// Keeps a page up to date, and lets its charts be read. The page is whole without this.

const REFRESH_MS = 1000 * document.currentScript.dataset.seconds;
const PATIENCE_MS = 15000;
const TYPING_MS = 150;

// ----- Refreshing. Unlike a reload, it outlasts a restart of the agent.

/** Make `node` like `fresh` by changing only what differs, so typed text, focus and scroll stay. */
function patch(node, fresh) {
  if (!(node instanceof Element)) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if ("own" in node.dataset) return;  // a script fills it
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  if (node.localName !== "noscript") patchChildren(node, fresh);
}

/** Children are paired by id, and those without one by their order. */
function patchChildren(parent, fresh) {
  const wanted = new Set([...fresh.children].map(child => child.id));
  for (const child of [...parent.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const byId = new Map([...parent.children].map(child => [child.id, child]));
  let next = parent.firstChild;
  const dropNext = () => { const gone = next; next = next.nextSibling; gone.remove(); };
  for (const child of [...fresh.childNodes]) {
    const alike = next?.nodeName === child.nodeName && !next.id;
    const old = child.id ? byId.get(child.id) : alike && next;
    if (old && child.id) while (!next.id) dropNext();
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old || child, next);
    if (old) patch(old, child);
  }
  while (next) dropNext();
}

let request, timer;

function refreshIn(milliseconds) {
  request?.abort();
  clearTimeout(timer);
  timer = setTimeout(refresh, milliseconds);
}

async function refresh() {
  if (document.hidden) return;
  const own = request = new AbortController();
  timer = setTimeout(() => own.abort("timeout"), PATIENCE_MS);
  try {
    const response = await fetch(location.href, {signal: own.signal});
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.status >= 500 || !page.getElementById("lost")) throw new Error("no page came");
    const focused = document.activeElement;
    patchChildren(document.body, page.body);
    if (document.activeElement !== focused) focused.focus({preventScroll: true});  // its card has moved
    document.title = page.title;
    document.dispatchEvent(new Event("refreshed"));
  } catch {
    if (own.signal.aborted && own.signal.reason !== "timeout") return;  // a newer request takes over
    document.getElementById("lost").hidden = false;
  }
  refreshIn(REFRESH_MS);
}

refreshIn(REFRESH_MS);
document.addEventListener("visibilitychange", () => refreshIn(0));

// A form acts as it is filled in, and its values go into the address.
document.addEventListener("input", ({target}) => {
  history.replaceState(history.state, "", `?${new URLSearchParams(new FormData(target.form))}`);
  refreshIn(TYPING_MS);
});
document.addEventListener("submit", event => event.preventDefault());

// ----- Reading a chart. A readout is [percent across, percent down or null, "when: what"].

const chosen = new WeakMap();  // by reader: the "when" of its readout
const readouts = reader => JSON.parse(reader.dataset.readouts);
const when = ([, , text]) => text.split(": ")[0];

function choose(reader, index) {
  const all = readouts(reader);
  index = Math.min(Math.max(index, 0), all.length - 1);
  const [across, down, text] = all[index];
  chosen.set(reader, when(all[index]));
  reader.setAttribute("aria-valuenow", index);
  reader.setAttribute("aria-valuetext", text);
  const cursor = reader.querySelector(".cursor"), readout = reader.closest("figure").querySelector(".readout");
  cursor.hidden = false;
  cursor.style.cssText = `left: ${across}%; --down: ${down}%`;
  cursor.classList.toggle("known", down !== null);
  readout.textContent = text;
  readout.classList.add("chosen");
}

function chooseAt(reader, percent) {
  const distances = readouts(reader).map(([across]) => Math.abs(across - percent));
  choose(reader, distances.indexOf(Math.min(...distances)));
}

function onReader(type, act) {
  document.addEventListener(type, event => event.target.matches?.(".reader") && act(event.target, event));
}

for (const type of ["pointerdown", "pointermove"]) {
  onReader(type, (reader, {clientX}) => {
    const {left, width} = reader.getBoundingClientRect();
    chooseAt(reader, 100 * (clientX - left) / width);
  });
}

function chooseFirst(reader) {
  const now = reader.parentNode.querySelector(".mark line[x1]")?.getAttribute("x1");
  if (!chosen.has(reader)) chooseAt(reader, parseFloat(now ?? 100));
}

onReader("focusin", chooseFirst);

const KEYS = {ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -24, PageUp: 24, Home: -Infinity, End: Infinity};
onReader("keydown", (reader, event) => {
  if (!(event.key in KEYS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  choose(reader, Number(reader.getAttribute("aria-valuenow")) + KEYS[event.key]);
});

// A finger cannot pick one of a month's hours, so two buttons step to it.
document.addEventListener("click", ({target}) => {
  if (!target.dataset.step) return;
  const reader = target.closest("figure").querySelector(".reader");
  if (chosen.has(reader)) choose(reader, Number(reader.getAttribute("aria-valuenow")) + Number(target.dataset.step));
  else chooseFirst(reader);
});

document.addEventListener("refreshed", () => {
  for (const reader of document.querySelectorAll(".reader")) {
    if (chosen.has(reader)) choose(reader, readouts(reader).map(when).indexOf(chosen.get(reader)));
  }
});
