// One function's source lines with their shares, and their text if the page holds sources.
/* global element, formatShare, shortPath */
/* exported showLines */
"use strict";

const CONTEXT_LINES = 6; // as many as page_sources.c keeps on either side of a sampled line

// The numbers of the lines to show, in order.
function numbersAround(sampled, text) {
  const numbers = new Set(sampled.keys());
  for (const line of sampled.keys())
    for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++)
      if (line && text.has(near)) numbers.add(near);
  return [...numbers].sort((a, b) => a - b);
}

function lineRow(number, weights, text, { whole, most }) {
  const share = field =>
    element("td", "number", weights && weights[field] ? formatShare(weights[field], whole) : "");
  const row = element("tr", "", share("self"), share("total"),
    element("td", "number faint", number || "?"), element("td", "code", text || ""));
  if (weights) row.style.setProperty("--heat", `${Math.ceil(45 * weights.total / most)}%`);
  return row;
}

function fileRows(file, sampled, text, scale) {
  const heading = element("td", "file", shortPath(file));
  heading.colSpan = 4;
  heading.title = file;
  return [element("tr", "", heading), ...numbersAround(sampled, text).map((number, i, all) => {
    const row = lineRow(number, sampled.get(number), text.get(number), scale);
    row.classList.toggle("after-gap", text.size > 0 && i > 0 && number > all[i - 1] + 1);
    return row;
  })];
}

// Shares are of the function's total, `whole`.
function showLines(section, slice, label, whole) {
  const { sources } = slice.profile, files = new Map();
  const lines = slice.lines(label).sort((a, b) => b.total - a.total);
  for (const line of lines) {
    if (!files.has(line.file)) files.set(line.file, new Map());
    files.get(line.file).set(line.line, line);
  }
  const textOf = file => (sources && sources.get(file)) || new Map();
  const body = section.querySelector("tbody");
  const scale = { whole, most: lines.length && lines[0].total };
  body.replaceChildren(
    ...[...files].flatMap(([file, sampled]) => fileRows(file, sampled, textOf(file), scale)));
  section.classList.toggle("bare", !sources);
  section.querySelector("th").textContent = label.kind === "inlined" ? "Innermost" : "Self";
  section.querySelector("table").hidden = !lines.length;
  section.querySelector("p").textContent =
    !lines.length ? "No source lines are known for these samples." :
      !sources ? "To see the text of these lines, make the page with --sources." :
        textOf(lines[0].file).size ? "" : "The source file was not found; see --source-dir.";

  const heat = row => parseInt(row.style.getPropertyValue("--heat")) || 0;
  const hottest = Array.from(body.rows).sort((a, b) => heat(b) - heat(a))[0];
  section.scrollTop = hottest ? hottest.offsetTop - section.clientHeight / 2 : 0;
}
