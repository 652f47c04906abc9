// Conveniences for every page. Each page works without them.

const LIVE_EVERY_MS = 2000;

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {HTMLElement[]}
 */
const all = (selector, root = document) => [...root.querySelectorAll(selector)].filter((e) => e instanceof HTMLElement);

/**
 * Shows what needs a script, and gives times in the reader's own zone.
 * @param {ParentNode} root
 */
function enhance(root) {
  for (const element of all("[data-scripted]", root)) element.hidden = false;
  for (const time of all("time[datetime]", root)) {
    const date = new Date(time.getAttribute("datetime") ?? "");
    time.title = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
    if (time.dataset.exact === undefined) continue;
    time.textContent = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  }
}

/**
 * Whether replacing this region would take away something that the reader is doing.
 * @param {HTMLElement} region
 * @returns {boolean}
 */
function inUse(region) {
  const selection = getSelection();
  const typed = [...region.querySelectorAll("input"), ...region.querySelectorAll("textarea")];
  return (
    region.querySelector(":focus-visible, :active, details[open], button:hover") !== null ||
    typed.some((field) => field.value !== field.defaultValue) ||
    (selection !== null && !selection.isCollapsed && selection.containsNode(region, true))
  );
}

/**
 * Keeps each `[data-live]` element equal to its twin in a fresh copy of the page. A twin without the attribute ends that.
 * @returns {Promise<void>}
 */
async function refresh() {
  const regions = all("[data-live]");
  // The count in the navigation is not worth fetching a whole page for.
  if (!document.querySelector("main [data-live]") || document.hidden) return;
  const response = await fetch(location.href, { redirect: "manual", headers: { "byleave-live": "1" } });
  if (!response.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  enhance(fresh);
  for (const region of regions) {
    const twin = fresh.getElementById(region.id);
    if (!twin || twin.isEqualNode(region) || inUse(region)) continue;
    region.replaceChildren(...twin.childNodes);
    region.toggleAttribute("data-live", twin.hasAttribute("data-live"));
  }
}

/** Refreshes for ever; a failure, such as a server restart, only skips one turn. */
function stayLive() {
  setTimeout(() => refresh().then(stayLive, stayLive), LIVE_EVERY_MS);
}

/**
 * @param {HTMLElement} button
 * @returns {Promise<void>}
 */
async function copy(button) {
  const code = button.previousElementSibling;
  if (!code) return;
  getSelection()?.selectAllChildren(code);
  await navigator.clipboard.writeText(code.textContent ?? "");
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

/** @param {Element | null} [spared] */
function closeMenus(spared = null) {
  for (const menu of all(".menu[open]")) if (!menu.contains(spared)) menu.removeAttribute("open");
}

/** @param {1 | -1} step */
function moveToRow(step) {
  const rows = all("main [data-row]");
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[Math.max(0, at + step)]?.focus();
}

const showShortcuts = () => document.querySelector("dialog")?.showModal();

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  "/": () => all("input[type=search]")[0]?.focus(),
  "?": showShortcuts,
  j: () => moveToRow(1),
  k: () => moveToRow(-1),
};

let previousKey = "";
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus();
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const link = previousKey === "g" ? all("[data-go]").find((tab) => tab.dataset.go === event.key) : undefined;
  const action = link ? () => link.click() : SHORTCUTS[event.key];
  previousKey = event.key;
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element)) return;
  closeMenus(event.target);
  const button = event.target.closest("button");
  if (button?.matches("[data-copy]")) void copy(button);
  if (button?.matches("[data-shortcuts]")) showShortcuts();
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) event.preventDefault();
});

// A choice made with the pointer applies at once. With the keyboard each arrow key would, so there the button does.
document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLSelectElement && target.matches("[data-applies] :hover")) target.form?.requestSubmit();
});

enhance(document);
stayLive();
