// Colours the policy's text. The textarea stays the real control; a coloured copy with line numbers lies under it.

const TOKEN =
  /(?<comment>#.*)|(?<string>"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'[^'\n]*')|(?<table>^[ \t]*\[\[?[\w.-]+\]\]?)|(?<key>\b[\w-]{1,80}(?=[ \t]*=))|(?<value>\b(?:true|false|\d[\w:.-]*))|\n|[^\n]/gm;

/**
 * @param {string} text
 * @returns {HTMLElement[]} one element for each line
 */
function colour(text) {
  let line = document.createElement("div");
  const lines = [line];
  for (const token of text.matchAll(TOKEN)) {
    const kind = Object.entries(token.groups ?? {}).find(([, found]) => found !== undefined)?.[0];
    token[0].split("\n").forEach((piece, index) => {
      if (index > 0) lines.push((line = document.createElement("div")));
      line.append(kind ? Object.assign(document.createElement("span"), { className: kind, textContent: piece }) : piece);
    });
  }
  for (const each of lines) each.normalize();
  return lines;
}

/** @param {HTMLTextAreaElement} area */
function attach(area) {
  const copy = document.createElement("div");
  copy.setAttribute("aria-hidden", "true");
  area.before(copy);
  area.parentElement?.classList.add("coloured");
  const paint = () => copy.replaceChildren(...colour(area.value));
  area.addEventListener("input", paint);
  paint();

  for (const link of document.querySelectorAll("a[data-line]")) {
    const number = Number(link.getAttribute("data-line"));
    copy.children[number - 1]?.classList.add("wrong");
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const start = area.value.split("\n", number - 1).reduce((sum, line) => sum + line.length + 1, 0);
      area.setSelectionRange(start, start);
      area.focus({ preventScroll: true });
      copy.children[number - 1]?.scrollIntoView({ block: "center" });
    });
  }

  let submitted = false;
  area.form?.addEventListener("submit", () => (submitted = true));
  addEventListener("beforeunload", (event) => {
    if (!submitted && area.value !== area.defaultValue) event.preventDefault();
  });
}

const area = document.querySelector(".editor > textarea");
if (area instanceof HTMLTextAreaElement) attach(area);
