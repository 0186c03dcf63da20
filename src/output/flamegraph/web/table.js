// The sortable table of functions.
/* global element, formatWeight, formatShare, formatChange, formatDelta, fullName, fittingName */
/* exported FunctionTable */
"use strict";

const ROWS_AT_ONCE = 24; // more follow as the table is scrolled

// Pixels of a cell that the name cannot have. A narrow cell has less padding, and no button.
const NAME_MARGIN = 76, NARROW_NAME_MARGIN = 32, INLINED_MARK_WIDTH = 56;

// A narrow window leaves out the "optional" columns, and then each "amount" beside a share.
function weightColumn(title, field, side, className = "") {
  return {
    id: field,
    title,
    className: `number ${className}`,
    key: row => row[field],
    fill(cell, row, { slice }) {
      const share = formatShare(row[field], slice.whole(side));
      cell.append(element("span", "amount", `${formatWeight(row[field], slice.event)} `),
        element("span", "share", share));
      cell.classList.add("bar");
      cell.style.setProperty("--share", share);
    },
  };
}

function changeColumn(title, oldField, newField) {
  return {
    id: `${newField}Change`,
    title,
    className: "number",
    key: row => Math.abs(row[newField] - row[oldField]),
    fill(cell, row, { slice }) {
      const old = row[oldField], now = row[newField];
      cell.append(`${formatDelta(old, now, slice.event)} `,
        element("span", "amount share", formatChange(old, now)));
      if (now !== old) cell.classList.add(now > old ? "more" : "less");
    },
  };
}

const NAME_COLUMNS = [{
  id: "name",
  title: "Function",
  className: "function",
  key: row => row.label.name,
  fill(cell, { label }, { palette, nameWidth, slice }) {
    const inlined = label.kind === "inlined" && !slice.profile.isDiff;
    const open = element("button", "open");
    open.title = open.ariaLabel = "Callers and callees (v)";
    open.tabIndex = -1;
    cell.title = fullName(label);
    cell.append(open, palette.swatch(palette.of(label.kind)),
      fittingName(label, nameWidth - inlined * INLINED_MARK_WIDTH));
    if (inlined) cell.append(element("span", "faint", " (inlined)"));
  },
}, {
  id: "object",
  title: "Object",
  className: "object",
  key: row => row.label.object,
  fill: (cell, row) => cell.append(row.label.object),
}];

function columnsOf({ compares, titles, profile }) {
  const innermost = {
    ...weightColumn("Innermost", "innermost", "now", "optional"),
    help: "Like Self, but an inlined function keeps its own weight",
  };
  return (compares ? [
    changeColumn("Self change", "oldSelf", "self"),
    weightColumn(`${titles.old} self`, "oldSelf", "old", "optional"),
    weightColumn(`${titles.now} self`, "self", "now", "optional"),
    changeColumn("Total change", "oldTotal", "total"),
  ] : [
    weightColumn("Self", "self", "now"),
    weightColumn("Total", "total", "now"),
    ...profile.hasInlines ? [innermost] : [],
  ]).concat(NAME_COLUMNS);
}

class FunctionTable {
  // `listener` has pick(label), openFunction(label) and sortTable(order).
  constructor(section, listener) {
    this.section = section;
    this.head = section.querySelector("thead tr");
    this.body = section.querySelector("tbody");
    this.listener = listener;
    this.rows = [];
    this.columns = this.slice = this.palette = this.marked = null;
    this.nameWidth = 0;
    section.addEventListener("scroll", () => {
      if (section.scrollTop + 2 * section.clientHeight > section.scrollHeight) this.addRows();
    });
    this.body.addEventListener("click", ({ target }) => target.matches(".open") ?
      listener.openFunction(this.labelOf(target)) : listener.pick(this.labelOf(target)));
    new ResizeObserver(() => this.columns && this.measure() && this.fill()).observe(section);
  }

  // The function of the row that holds an element, or null.
  labelOf(target) {
    const line = target.closest("#functions tbody tr");
    return line && this.rows[line.sectionRowIndex].label;
  }

  // `order` is a column's id, with "-" before it for the opposite of the column's usual direction.
  show(rows, slice, palette, order) {
    if (!this.slice || this.slice.compares !== slice.compares) this.makeHeadings(slice);
    Object.assign(this, { rows, slice, palette });
    const column = this.columns.find(({ id }) => id === order.replace("-", "")) || this.columns[0];
    const reversed = order.startsWith("-");
    const { key } = column, sign = column.className.includes("number") === reversed ? 1 : -1;
    this.nextOrder = clicked => (clicked === column && !reversed ? "-" : "") + clicked.id;
    for (const row of rows) row.key = key(row);
    rows.sort((a, b) => sign * ((a.key > b.key) - (a.key < b.key)) ||
      b.total - a.total || a.label.id - b.label.id);
    for (const heading of this.head.cells) heading.removeAttribute("aria-sort");
    this.head.cells[this.columns.indexOf(column)]
      .setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
    this.measure();
    this.fill();
  }

  makeHeadings(slice) {
    this.columns = columnsOf(slice);
    this.head.replaceChildren(...this.columns.map(column => {
      const heading = element("th", column.className, element("button", "", column.title));
      heading.title = column.help || "";
      heading.addEventListener("click", () => this.listener.sortTable(this.nextOrder(column)));
      return heading;
    }));
  }

  // Returns whether the room for names has changed.
  measure() {
    const before = this.nameWidth;
    this.nameWidth = this.head.querySelector(".function").clientWidth -
      (matchMedia("(max-width: 700px)").matches ? NARROW_NAME_MARGIN : NAME_MARGIN);
    return this.nameWidth !== before;
  }

  // From the top. The keyboard stays with its function, if the table still has that.
  fill() {
    const { focused } = this, hadFocus = this.body.contains(document.activeElement);
    this.body.replaceChildren();
    this.section.scrollTop = 0;
    this.addRows(Math.max(ROWS_AT_ONCE, innerHeight >> 6)); // enough to make it scroll
    if (hadFocus) this.focusRow(Math.max(0, this.rows.findIndex(row => row.label === focused)));
  }

  mark(label) {
    this.marked = label;
    Array.from(this.body.rows).forEach((line, i) =>
      line.setAttribute("aria-selected", this.rows[i].label === label));
  }

  // Only one row at a time is a stop for the Tab key.
  makeRow(row, index) {
    const line = element("tr", "", ...this.columns.map(column => {
      const cell = element("td", column.className);
      column.fill(cell, row, this);
      return cell;
    }));
    line.tabIndex = index ? -1 : 0;
    line.addEventListener("focus", () => {
      this.body.querySelector("tr[tabindex='0']").tabIndex = -1;
      line.tabIndex = 0;
      this.focused = row.label;
    });
    return line;
  }

  addRows(count = ROWS_AT_ONCE) {
    const shown = this.body.rows.length, added = this.rows.slice(shown, shown + count);
    this.body.append(...added.map((row, i) => this.makeRow(row, shown + i)));
    this.mark(this.marked);
  }

  focusRow(index) {
    index = Math.max(0, Math.min(index, this.rows.length - 1));
    while (this.body.rows.length <= index && this.rows.length) this.addRows();
    const line = this.body.rows[index];
    if (!line) return;
    line.focus({ preventScroll: true });
    line.scrollIntoView({ block: "nearest" });
  }

  // The actions of the keys, while `target` has the focus.
  keys(target) {
    const line = target.closest("tbody tr"), index = line ? line.sectionRowIndex : -1;
    const page = line ? Math.floor(this.section.clientHeight / line.offsetHeight) - 1 : 1;
    return {
      ArrowDown: () => this.focusRow(index + 1),
      ArrowUp: () => this.focusRow(index - 1),
      PageDown: () => this.focusRow(index + page),
      PageUp: () => this.focusRow(index - page),
      Home: () => this.focusRow(0),
      ...line && { Enter: () => this.listener.pick(this.labelOf(line)) },
    };
  }
}
