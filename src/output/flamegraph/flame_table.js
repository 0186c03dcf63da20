// The sortable table of functions.
/* global element, formatWeight, formatShare, formatChange, formatDelta */
/* exported FunctionTable */
"use strict";

const ROWS_AT_ONCE = 50; // more follow as the table is scrolled

function weightColumn(title, field, side) {
  return {
    title,
    className: "number",
    key: row => row[field],
    fill(cell, row, slice) {
      const share = formatShare(row[field], slice[side]);
      cell.append(formatWeight(row[field], slice.event), " ", element("span", "faint", share));
      cell.classList.add("bar");
      cell.style.setProperty("--share", share);
    },
  };
}

function changeColumn(title, oldField, newField) {
  return {
    title,
    className: "number",
    key: row => Math.abs(row[newField] - row[oldField]),
    fill(cell, row, slice) {
      const old = row[oldField], now = row[newField];
      cell.append(formatDelta(old, now, slice.event), " ",
        element("span", "faint", formatChange(old, now)));
      if (now !== old) cell.classList.add(now > old ? "more" : "less");
    },
  };
}

const NAME_COLUMNS = [{
  title: "Function",
  className: "function",
  key: row => row.label.name,
  fill(cell, { label }, slice, palette) {
    cell.title = label.name;
    cell.append(palette.swatch(palette.of(label.kind)), label.name);
    if (label.kind === "inlined") cell.append(element("span", "faint", " (inlined)"));
  },
}, {
  title: "Object",
  className: "object",
  key: row => row.label.object,
  fill: (cell, row) => cell.append(row.label.object),
}];

const PLAIN_COLUMNS = [weightColumn("Self", "self", "now"), weightColumn("Total", "total", "now")];

const DIFF_COLUMNS = [
  changeColumn("Self change", "oldSelf", "self"),
  weightColumn("Old self", "oldSelf", "old"),
  weightColumn("New self", "self", "now"),
  changeColumn("Total change", "oldTotal", "total"),
];

class FunctionTable {
  // `onPick` gets the label of a clicked row.
  constructor(section, isDiff, onPick) {
    this.body = section.querySelector("tbody");
    this.columns = (isDiff ? DIFF_COLUMNS : PLAIN_COLUMNS).concat(NAME_COLUMNS);
    this.sortColumn = this.columns[0];
    this.descending = true;
    this.onPick = onPick;
    this.headings = this.columns.map(column => {
      const heading = element("th", column.className, element("button", "", column.title));
      heading.addEventListener("click", () => this.sortBy(column));
      return heading;
    });
    section.querySelector("thead tr").append(...this.headings);
    section.addEventListener("scroll", () => {
      if (section.scrollTop + 2 * section.clientHeight > section.scrollHeight) this.addRows();
    });
  }

  show(rows, slice, palette) {
    Object.assign(this, { rows, slice, palette });
    this.sort();
  }

  mark(label) {
    this.marked = label;
    Array.from(this.body.rows).forEach((line, i) =>
      line.setAttribute("aria-selected", this.rows[i].label === label));
  }

  sortBy(column) {
    this.descending = column === this.sortColumn ? !this.descending : column.className === "number";
    this.sortColumn = column;
    this.sort();
  }

  sort() {
    const { key } = this.sortColumn, sign = this.descending ? -1 : 1;
    this.rows.sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))) ||
      b.total - a.total || a.label.id - b.label.id);
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[this.columns.indexOf(this.sortColumn)]
      .setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.body.replaceChildren();
    this.addRows();
  }

  makeRow(row) {
    const line = element("tr", "", ...this.columns.map(column => {
      const cell = element("td", column.className);
      column.fill(cell, row, this.slice, this.palette);
      return cell;
    }));
    line.tabIndex = 0;
    line.addEventListener("click", () => this.onPick(row.label));
    line.addEventListener("keydown", event => event.key === "Enter" && this.onPick(row.label));
    return line;
  }

  addRows() {
    const shown = this.body.rows.length, added = this.rows.slice(shown, shown + ROWS_AT_ONCE);
    this.body.append(...added.map(row => this.makeRow(row)));
    this.mark(this.marked);
  }
}
