// Ties the controls, the graph and the table together.
/* global readProfile, Slice, Tree, Graph, FunctionTable, Tooltip, Palette, KIND_TITLES */
/* global element, formatCount, formatWeight, formatShare, formatChange */
/* exported app */
"use strict";

const LISTED_THREADS = 500;
const RARE_KINDS = ["unmapped", "truncated"]; // in the legend only where they occur

const byId = id => document.getElementById(id);

// Text that some name contains is taken as it is, so that "[truncated]" and "operator()" can be
// typed. Anything else is a regular expression.
function findLabels(labels, query) {
  const flag = test =>
    Uint8Array.from(labels, label => label.kind !== "thread" && test(label.name));
  const text = query.toLowerCase(), literal = flag(name => name.toLowerCase().includes(text));
  if (literal.includes(1)) return literal;
  try {
    const pattern = new RegExp(query, "i");
    return flag(name => pattern.test(name));
  } catch {
    return literal;
  }
}

// The entries of the thread menu, heaviest first: each name that several threads share, and then
// the threads themselves.
function threadChoices(profile, stacks) {
  const weights = new Float64Array(profile.threads.length), names = new Map();
  stacks.threads.forEach((thread, i) => weights[thread] += stacks.now[i]);
  const threads = profile.threads.filter(thread => weights[thread.id]);
  for (const { id, comm } of threads) {
    const { weight, count } = names.get(comm) || { weight: 0, count: 0 };
    names.set(comm, { weight: weight + weights[id], count: count + 1 });
  }
  const heaviest = choices => choices.sort((a, b) => b.weight - a.weight).slice(0, LISTED_THREADS);
  return [
    ...heaviest([...names].filter(([, { count }]) => count > 1).map(([comm, { weight, count }]) =>
      ({ value: `name ${comm}`, text: `${comm} (${formatCount(count, "thread")})`, weight }))),
    ...heaviest(threads.map(({ id, comm, pid, tid }) =>
      ({ value: `thread ${id}`, text: `${comm} ${pid}/${tid}`, weight: weights[id] }))),
  ];
}

class App {
  constructor(profile) {
    this.profile = profile;
    this.inverted = false;
    this.picked = null; // the label of the table's chosen row
    this.tooltip = new Tooltip(byId("tooltip"));
    this.graph = new Graph(byId("graph"), this);
    this.table = new FunctionTable(byId("functions"), profile.isDiff, label => this.pick(label));

    document.title = `${profile.title} – perfsym`;
    document.body.classList.toggle("diff", profile.isDiff);
    byId("title").textContent = profile.title;
    byId("event").append(...profile.events.map(event => new Option(event.name)));
    this.listen();
    this.setTheme(matchMedia("(prefers-color-scheme: dark)").matches);
    this.chooseEvent();
    byId("graph").focus();
  }

  listen() {
    const on = (id, type, action) => byId(id).addEventListener(type, action);
    on("event", "change", () => this.chooseEvent());
    on("thread", "change", () => this.chooseThread());
    on("width", "change", () => this.buildTree());
    on("basis", "change", () => this.buildTree());
    on("top-down", "click", () => this.invert(false));
    on("bottom-up", "click", () => this.invert(true));
    on("reset", "click", () => this.graph.zoom(this.tree.root));
    on("search", "input", () => this.search());
    on("show-table", "click", () => this.toggleTable());
    on("theme", "click", () => this.toggleTheme());
    on("show-help", "click", () => byId("help").showModal());
    document.addEventListener("keydown", event => this.handleKey(event) && event.preventDefault());
  }

  // Returns whether the key was one of ours.
  handleKey({ key, target, ctrlKey, metaKey, altKey }) {
    if (ctrlKey || metaKey || altKey || byId("help").open) return false;
    const { graph } = this, focusGraph = () => byId("graph").focus();
    const escape = () => {
      this.escape();
      focusGraph();
    };
    const keys = target.matches("input") ? { Enter: focusGraph, Escape: escape } : {
      "/": () => byId("search").select(),
      "?": () => byId("help").showModal(),
      b: () => this.invert(!this.inverted),
      f: () => this.toggleTable(),
      t: () => this.toggleTheme(),
      Escape: escape,
      Backspace: () => graph.zoom(graph.zoomed.parent || graph.zoomed),
    };
    // A menu has its own use for every key, and a button or a row for Enter.
    if (target.matches("select")) return false;
    if (key.startsWith("Arrow") && !target.matches("input, #functions *")) {
      focusGraph();
      keys[key] = () => graph.move(key);
    }
    if (target.matches("#graph, body") && graph.cursor) {
      keys.Enter = () => {
        graph.zoom(graph.cursor);
        graph.select(graph.cursor);
      };
    }
    if (keys[key]) keys[key]();
    return key in keys;
  }

  escape() {
    if (this.tree.matches) {
      byId("search").value = "";
      this.search();
    } else {
      this.graph.point(null);
      this.graph.zoom(this.tree.root);
    }
  }

  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
    this.palette = this.graph.palette = new Palette();
  }

  toggleTheme() {
    this.setTheme(document.documentElement.dataset.theme !== "dark");
    this.showLegend();
    this.showTable();
    this.graph.redraw();
  }

  toggleTable() {
    byId("functions").hidden = !byId("functions").hidden;
    byId("show-table").setAttribute("aria-pressed", !byId("functions").hidden);
  }

  invert(inverted) {
    this.inverted = inverted;
    this.buildTree();
  }

  chooseEvent() {
    const { stacks } = this.event = this.profile.events[byId("event").selectedIndex];
    const menu = byId("thread"), chosen = menu.value, whole = stacks.now.reduce((a, b) => a + b, 0);
    menu.replaceChildren(new Option("All threads", ""),
      ...threadChoices(this.profile, stacks).map(({ value, text, weight }) =>
        new Option(`${text} · ${formatShare(weight, whole)}`, value, false, value === chosen)));
    this.chooseThread();
  }

  chooseThread() {
    const chosen = byId("thread").value, { event } = this;
    const slice = this.slice = new Slice(this.profile, event, thread =>
      !chosen || chosen === `thread ${thread.id}` || chosen === `name ${thread.comm}`);
    this.functions = slice.functions();
    byId("summary").textContent = this.profile.isDiff ?
      `${formatWeight(slice.old, event)} → ${formatWeight(slice.now, event)} · ` +
        formatChange(slice.old, slice.now) :
      `${formatCount(slice.samples, "sample")} · ${formatWeight(slice.now, event)}`;
    this.showLegend();
    this.showTable();
    this.buildTree();
  }

  buildTree() {
    const { slice, graph } = this;
    this.tree = new Tree(slice, this.inverted, this.profile.isDiff ? byId("width").value : "new");
    byId("top-down").setAttribute("aria-pressed", !this.inverted);
    byId("bottom-up").setAttribute("aria-pressed", this.inverted);
    byId("empty").hidden = this.tree.root.width > 0;
    graph.oldScale = byId("basis").value === "share" && slice.old ? slice.now / slice.old : 1;
    graph.show(this.tree);
    this.highlight();
  }

  showLegend() {
    const { palette, slice } = this;
    const entry = (colour, title, note = "") =>
      element("li", "", palette.swatch(colour), title, element("span", "faint", note));
    if (this.profile.isDiff) {
      const changes = [["Gone", 1, 0], ["Halved", 2, 1], ["Same", 1, 1], ["Doubled", 1, 2],
        ["New", 0, 1]];
      byId("legend").replaceChildren(
        ...changes.map(([title, old, now]) => entry(palette.ofChange(old, now), title)));
      return;
    }
    const weights = {};
    for (const { label: { kind }, self, total } of this.functions)
      weights[kind] = (weights[kind] || 0) + (kind === "truncated" ? total : self);
    byId("legend").replaceChildren(...Object.entries(KIND_TITLES)
      .filter(([kind]) => kind in weights || !RARE_KINDS.includes(kind))
      .map(([kind, title]) => entry(palette.of(kind), title,
        weights[kind] ? formatShare(weights[kind], slice.now) : "")));
  }

  showTable() {
    const rows = this.functions.filter(row => !this.found || this.found[row.label.id]);
    this.table.show(rows, this.slice, this.palette);
  }

  search() {
    const query = byId("search").value;
    this.found = query ? findLabels(this.profile.labels, query) : null;
    this.picked = null;
    this.showTable();
    this.highlight();
  }

  pick(label) {
    this.picked = label === this.picked ? null : label;
    this.highlight();
  }

  highlight() {
    const { picked } = this;
    this.tree.search(picked ? Uint8Array.from(this.profile.labels, label => label === picked) :
      this.found);
    this.table.mark(picked);
    this.showMatched();
    this.graph.redraw();
  }

  // A stack counts once, however many of its frames match.
  showMatched() {
    const { tree, slice } = this, { zoomed } = this.graph;
    const share = (node, side) => formatShare(
      tree.matchedWeight(slice.stacks[side], node.start, node.end, 1), node[side]);
    const shares = node => (this.profile.isDiff ? `${share(node, "old")} → ` : "") +
      share(node, "now");
    byId("matched").textContent = !tree.matches ? "" :
      `Matched ${shares(tree.root)}${zoomed.parent ? ` (${shares(zoomed)} of the zoom)` : ""}`;
  }

  showStatus(node) {
    const { zoomed } = this.graph;
    const describe = ({ label, old, now }) => `${label.name} · ` +
      (this.profile.isDiff ? formatChange(old, now) : formatShare(now, this.slice.now));
    byId("status").textContent = node ? describe(node) :
      zoomed && zoomed.parent ? `Zoomed to ${describe(zoomed)}` : "";
  }

  // The graph's listener.

  zoomed() {
    byId("reset").disabled = !this.graph.zoomed.parent;
    this.showMatched();
    this.showStatus(null);
  }

  pointed(node, x, y) {
    this.tooltip.show(node, this.tree, x, y);
    this.showStatus(node);
  }
}

const app = new App(readProfile(JSON.parse(byId("data").textContent)));
