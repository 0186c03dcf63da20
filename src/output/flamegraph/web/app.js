// Ties the parts together. Every action changes the view, and render() brings the page up to it.
/* global readProfile, readView, writeView, Choices, Slice, Tree, Matches, Graph, Timeline */
/* global FunctionTable, Tooltip, Palette, KIND_TITLES, describeFrame, placeNear, showLines */
/* global byId, element, formatCount, formatWeight, formatShare, formatChange, formatMoment */
/* global fullName */
/* exported app */
"use strict";

// In the legend only where they occur.
const RARE_KINDS = ["blocked", "preempted", "unmapped", "truncated"];

// Text that some name contains is taken as it is, so that "[truncated]" and "operator()" can be
// typed. Anything else is a regular expression. Returns a flag for each label, and any error.
function findLabels(labels, query) {
  const flag = test =>
    Uint8Array.from(labels, label => label.kind !== "thread" && test(fullName(label)));
  const text = query.toLowerCase(), literal = flag(name => name.toLowerCase().includes(text));
  if (literal.includes(1)) return { flags: literal };
  try {
    const pattern = new RegExp(query, "i");
    return { flags: flag(name => pattern.test(name)) };
  } catch (error) {
    return { flags: literal, error: error.message.split(": ").pop() };
  }
}

const pathOf = frame => frame.path().map(({ label }) => label.id).join(".");
const frameAt = (tree, path) => tree.frameAt(path.split(".").filter(Boolean).map(Number));

const NO_ZOOM = { zoom: "", callers: "", match: "" };

class App {
  constructor(profile) {
    this.profile = profile;
    this.view = readView();
    this.shown = {}; // the view that was last rendered
    this.zoomed = null; // the frame that the user zoomed the main graph to
    this.tour = null; // the matches that Enter has gone through
    this.typing = false; // the search's text is one entry in the history, however it was typed
    this.tooltip = new Tooltip(byId("tooltip"));
    this.graph = this.active = new Graph(byId("graph"), this);
    this.callers = new Graph(byId("callers"), this);
    this.timeline = new Timeline(byId("timeline"), profile, this);
    this.table = new FunctionTable(byId("functions"), this);

    document.title = `${profile.title} – perfsym`;
    document.body.classList.toggle("diff", profile.isDiff);
    byId("title").textContent = profile.title;
    byId("event").append(...profile.events.map(({ name }) => new Option(name, name)));
    this.listen();
    this.setTheme(matchMedia("(prefers-color-scheme: dark)").matches);
    byId("graph").focus();
  }

  // `history` is "push" or "replace"; or null while a range is being dragged.
  update(changes, history = "push") {
    this.view = { ...this.view, ...changes };
    this.typing = false;
    if (history) writeView(this.view, history === "replace");
    this.render();
  }

  // Each stage runs if its own keys have changed, or an earlier stage has run.
  render() {
    const { view, shown } = this, changed = (...keys) => keys.some(key => view[key] !== shown[key]);
    const choices = this.choices = new Choices(this.profile, view);
    this.showControls(changed("event", "thread"));
    const slice = changed("event", "thread", "range", "compare");
    if (slice) this.makeSlice();
    const trees = slice || changed("view", "function", "width", "colour");
    if (trees) this.makeTrees();
    if (changed("search")) this.found = view.search && findLabels(this.profile.labels, view.search);
    const matches = changed("search", "mark");
    if (matches) this.makeMatches();
    for (const graph of [this.graph, this.callers].filter(({ tree }) => tree)) {
      const path = graph === this.graph ? view.match || view.zoom : view.callers;
      if (trees || matches) graph.tree.search(this.matches);
      graph.zoom(frameAt(graph.tree, path));
      graph.redraw();
    }
    this.zoomed = frameAt(this.graph.tree, view.zoom);
    if (trees || matches || changed("zoom")) this.tour = null;
    if (trees || changed("zoom", "search", "sort")) this.showTable();
    this.table.mark(choices.function || choices.marked);
    if (choices.timed) this.showTimeline();
    this.showMatched();
    this.showStatus();
    this.shown = view;
  }

  showControls(withThreads) {
    const { view, choices } = this, press = (id, on) => byId(id).setAttribute("aria-pressed", on);
    if (withThreads && !this.profile.isDiff)
      byId("thread").replaceChildren(...choices.threadOptions());
    byId("event").value = choices.event.name;
    byId("thread").value = choices.thread;
    const usualWidth = this.profile.isDiff ? "both" : "new";
    byId("width").value = ["old", "new", "both"].includes(view.width) ? view.width : usualWidth;
    byId("colour").value = view.colour === "share" ? "share" : "weight";
    if (byId("search").value !== view.search) byId("search").value = view.search;
    press("top-down", !choices.bottomUp && !choices.function);
    press("bottom-up", choices.bottomUp);
    press("function", Boolean(choices.function));
    press("show-table", !view.table);
    press("show-timeline", !view.timeline);
    press("compare", choices.compare);
    byId("functions").hidden = Boolean(view.table);
    byId("show-timeline").hidden = !choices.timed;
    byId("timeline").hidden = !choices.timed || Boolean(view.timeline);
    byId("lines").hidden = !choices.function;
    document.body.classList.toggle("compares", this.profile.isDiff || choices.compare);
    document.body.classList.toggle("of-function", Boolean(choices.function));
  }

  makeSlice() {
    const { event, range } = this.choices, { time } = this.profile;
    const slice = this.slice = new Slice(this.profile, event, this.choices);
    const [old, now] = ["old", "now"].map(side => slice.whole(side));
    this.functions = slice.functions();
    byId("summary").textContent = (range && event.thinned ? "about " : "") + (slice.compares ?
      `${formatWeight(old, event)} → ${formatWeight(now, event)} · ${formatChange(old, now)}` :
      `${formatCount(slice.now.sampleCount, "sample")} · ${formatWeight(now, event)}`);
    byId("range").textContent = !range ? "Drag to choose a range" :
      `${range.map(steps => formatMoment(steps, time)).join(" – ")} s ` +
      `(${formatWeight((range[1] - range[0]) * time.step, { isTime: true })})`;
    for (const side of ["old", "now"])
      byId(`width-${side}`).textContent = slice.titles[side].toLowerCase();
    this.showLegend();
  }

  makeTrees() {
    const { slice, graph, callers } = this, { function: label, bottomUp } = this.choices;
    const width = byId("width").value, byShare = byId("colour").value === "share";
    const oldScale = byShare && slice.whole("old") ? slice.whole("now") / slice.whole("old") : 1;
    graph.show(new Tree(slice, { inverted: bottomUp, label, width, oldScale }));
    callers.show(label && new Tree(slice, { inverted: true, label, width, oldScale }));
    if (!label) this.active = graph;
    byId("empty").hidden = graph.tree.root.width > 0;
    if (label) showLines(byId("lines"), slice, label, graph.tree.root.now);
  }

  matchesOf(label) {
    return new Matches(Uint8Array.from(this.profile.labels, each => each === label));
  }

  makeMatches() {
    const { found, choices: { marked } } = this;
    this.matches = marked ? this.matchesOf(marked) :
      found && !found.error ? new Matches(found.flags) : null;
  }

  // In the function view the table stays whole, so that another function can be picked from it.
  showTable() {
    const { slice, graph: { tree }, zoomed, found } = this;
    const follows = Boolean(zoomed.parent) && !this.choices.function;
    const rows = follows ? slice.functions(tree, zoomed) : this.functions;
    this.table.show(rows.filter(row => !found || found.error || found.flags[row.label.id]), slice,
      this.palette, this.view.sort);
  }

  // Without a search, the function view marks when its function was on a stack.
  showTimeline() {
    const { choices, palette } = this, { range, window } = choices;
    if (choices.function !== this.functionLabel) {
      this.functionLabel = choices.function;
      this.functionMatches = choices.function && this.matchesOf(choices.function);
    }
    const matches = this.matches || this.functionMatches;
    this.timeline.show({ ...choices, allThreads: !choices.thread, matches, palette });
    const zoomedIn = window[1] - window[0] < this.profile.time.count;
    const canZoomIn = range && String(range) !== String(window);
    byId("compare").disabled = byId("clear-range").disabled = !range;
    byId("zoom-time").disabled = !canZoomIn && !zoomedIn;
    byId("zoom-time").textContent = canZoomIn || !zoomedIn ? "Zoom in" : "Zoom out";
  }

  showLegend() {
    const { palette, slice } = this;
    const entry = (colour, title, note = "") =>
      element("li", "", palette.swatch(colour), title, element("span", "faint", note));
    if (slice.compares) {
      const changes = [["Gone", 1, 0], ["Halved", 2, 1], ["Same", 1, 1], ["Doubled", 1, 2],
        ["New", 0, 1]];
      const note = element("li", "faint", this.profile.isDiff ?
        "changes within sampling noise are grey" :
        "against the rest, scaled to the range's length");
      byId("legend").replaceChildren(
        ...changes.map(([title, old, now]) => entry(palette.ofChange(old, now), title)), note);
      return;
    }
    const weights = {};
    for (const { label: { kind }, self, total } of this.functions)
      weights[kind] = (weights[kind] || 0) + (kind === "truncated" ? total : self);
    byId("legend").replaceChildren(...Object.entries(KIND_TITLES)
      .filter(([kind]) => kind in weights || !RARE_KINDS.includes(kind))
      .map(([kind, title]) => entry(palette.of(kind), title,
        weights[kind] ? formatShare(weights[kind], slice.whole("now")) : "")));
  }

  // A stack counts once, however many of its frames match.
  showMatched() {
    const { graph: { tree }, zoomed } = this, error = this.found && this.found.error;
    const share = (frame, side) => formatShare(tree.matchedWeight(frame, side), frame[side]);
    const shares = frame => (this.slice.compares ? `${share(frame, "old")} → ` : "") +
      share(frame, "now");
    byId("search").setAttribute("aria-invalid", Boolean(error));
    byId("matched").textContent = error ? `Bad pattern: ${error}` : !tree.matches ? "" :
      `Matched ${shares(tree.root)}${zoomed.parent ? ` (${shares(zoomed)} of the zoom)` : ""}`;
  }

  showStatus() {
    const { cursor, zoomed } = this.active, { slice } = this;
    const describe = ({ label, old, now }) => `${fullName(label)} · ` +
      (slice.compares ? formatChange(old, now) : formatShare(now, slice.whole("now")));
    byId("status").textContent = cursor ? describe(cursor) :
      zoomed.parent ? `Zoomed to ${describe(zoomed)}` : "";
    byId("reset").disabled = Object.keys(NO_ZOOM).every(key => !this.view[key]);
    byId("copy").disabled = !this.subject();
  }

  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
    this.palette = this.graph.palette = this.callers.palette = new Palette();
    if (this.slice) this.showLegend();
    this.shown = { ...this.shown, sort: null };
    this.render();
  }

  // What the parts call.

  zoom(graph, frame) {
    const path = pathOf(frame);
    this.active = graph;
    this.update(graph === this.graph ? { zoom: path, match: "" } : { callers: path });
  }

  // Without a position there is no tooltip.
  pointed(graph, frame, x, y) {
    if (frame) this.active = graph;
    if (frame && x !== undefined)
      this.tooltip.show(frame, () => describeFrame(frame, graph.tree), x, y);
    else this.tooltip.hide();
    if (this.active.zoomed) this.showStatus();
  }

  openMenu(frame, x, y) {
    this.tooltip.hide();
    this.menuFrame = frame;
    byId("menu").hidden = false;
    byId("menu-function").disabled = frame.label.kind === "thread";
    placeNear(byId("menu"), x, y, 2);
    byId("menu-name").focus();
  }

  chooseRange(range, done) {
    this.update({ range: this.choices.writeRange(range) }, done ? "push" : null);
  }

  // A second click on a thread goes back to all. `event` is null for a click on the name.
  chooseLane(thread, event) {
    const value = thread ? `t${thread.id}` : "", current = this.choices.event;
    const switches = event && event !== current && current.measures !== "both";
    this.update({
      thread: value === this.view.thread && !switches ? "" : value,
      ...switches && { event: event.name },
    });
  }

  pick(label) {
    if (this.choices.function) {
      this.openFunction(label);
      return;
    }
    this.update({ mark: label === this.choices.marked ? "" : String(label.id), match: "" });
    this.goToMatch(1);
  }

  sortTable(sort) {
    this.update({ sort }, "replace");
  }

  openFunction(label) {
    if (!label || label.kind === "thread") return;
    this.update({ view: "function", function: String(label.id), mark: "", ...NO_ZOOM });
  }

  // What the controls and keys do.

  // The function that an action is meant for.
  subject() {
    const { cursor, zoomed } = this.active, { choices } = this;
    return this.table.labelOf(document.activeElement) || (cursor && cursor.label) ||
      (zoomed.parent && zoomed.label) || choices.marked || choices.function;
  }

  // The Clipboard API is missing from a page that is served by plain HTTP.
  copy(text) {
    const write = event => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", write);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", write);
    byId("status").textContent = copied ? `Copied ${text}` : "The browser refused to copy";
  }

  copyName() {
    if (this.subject()) this.copy(this.subject().name);
  }

  // Brings the next or the previous match into view: one of those within the zoom, if it has any.
  goToMatch(direction) {
    const { graph } = this, { tree } = graph;
    if (!tree.matches) return;
    const start = tree.matchedWidth(this.zoomed) ? this.zoomed : tree.root;
    const tour = this.tour || { start, source: tree.matchesFrom(start), frames: [], index: -1 };
    const { frames } = tour;
    if (direction > 0 && tour.index + 1 === frames.length) {
      const { value } = tour.source.next();
      if (value) frames.push(value);
    }
    if (!frames.length) return;
    tour.index = direction > 0 ? (tour.index + 1) % frames.length : Math.max(0, tour.index - 1);
    const frame = frames[tour.index], zoom = graph.zoomFor(frame, tour.start);
    this.update({ match: zoom === this.zoomed ? "" : pathOf(zoom) || "-" }, "replace");
    this.tour = tour;
    graph.reveal(frame, 4);
    graph.point(frame);
  }

  search(text) {
    this.update({ search: text, mark: "", match: "" }, this.typing ? "replace" : "push");
    this.goToMatch(1);
    this.typing = true;
  }

  zoomOut(graph) {
    graph.point(null);
    this.zoom(graph, graph.zoomed.parent || graph.zoomed);
  }

  // The thread stays chosen if it has samples of the event.
  chooseEvent(name) {
    const { events, threads } = this.profile, { series } = events.find(each => each.name === name);
    const stays = series.thread.some(id => this.choices.wantsThread(threads[id]));
    this.update({ event: name, thread: stays ? this.view.thread : "" });
  }

  setDirection(view) {
    if (view !== this.view.view) this.update({ view, function: "", ...NO_ZOOM });
  }

  showFunction() {
    const heaviest = this.functions.reduce((a, b) => b.self > a.self ? b : a, { self: 0 });
    const label = this.subject();
    this.openFunction(label && label.kind !== "thread" ? label : heaviest.label);
  }

  toggle(key, value) {
    this.update({ [key]: this.view[key] ? "" : value });
  }

  zoomTime() {
    const { range, window } = this.view;
    this.update({ window: range && range !== window ? range : "" });
  }

  // Undoes one choice at a time, the narrowest first.
  escape() {
    const { view } = this;
    const keys = [["search", "mark", "match"], ["zoom", "callers"], ["range", "compare", "window"]]
      .find(group => group.some(key => view[key])) || [];
    this.active.point(null);
    this.update(Object.fromEntries(keys.map(key => [key, ""])));
    this.active.scroller.focus();
  }

  listen() {
    const clicks = {
      "top-down": () => this.setDirection(""),
      "bottom-up": () => this.setDirection("up"),
      function: () => this.showFunction(),
      reset: () => this.update(NO_ZOOM),
      copy: () => this.copyName(),
      compare: () => this.toggle("compare", "1"),
      "zoom-time": () => this.zoomTime(),
      "clear-range": () => this.update({ range: "", compare: "" }),
      "show-table": () => this.toggle("table", "0"),
      "show-timeline": () => this.toggle("timeline", "0"),
      theme: () => this.setTheme(document.documentElement.dataset.theme !== "dark"),
      "show-help": () => byId("help").showModal(),
      "menu-name": () => this.copy(this.menuFrame.label.name),
      "menu-stack": () =>
        this.copy(this.menuFrame.path().map(({ label }) => label.name).join("\n")),
      "menu-function": () => this.openFunction(this.menuFrame.label),
    };
    for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
    for (const id of ["thread", "width", "colour"])
      byId(id).addEventListener("change", () => this.update({ [id]: byId(id).value }));
    byId("event").addEventListener("change", () => this.chooseEvent(byId("event").value));
    byId("search").addEventListener("input", () => this.search(byId("search").value));
    for (const graph of [this.graph, this.callers])
      graph.scroller.addEventListener("focus", () => this.active = graph);
    document.addEventListener("click", () => byId("menu").hidden = true);
    document.addEventListener("keydown", event => {
      const action = this.keysOf(event)[event.key];
      if (!action) return;
      event.preventDefault();
      action();
    });
    // A browser puts old values back into the menus of a page that it returns to.
    for (const type of ["popstate", "pageshow"])
      addEventListener(type, () => this.update(readView(), null));
  }

  // The actions of the keys, where the focus now is.
  keysOf({ target, shiftKey, ctrlKey, metaKey, altKey }) {
    if (altKey || byId("help").open || target.matches("select")) return {};
    if (ctrlKey || metaKey)
      return target.matches("input") || String(getSelection()) ? {} : { c: () => this.copyName() };
    if (target.matches("input"))
      return { Enter: () => this.goToMatch(shiftKey ? -1 : 1), Escape: () => this.escape() };
    const graph = this.active, click = id => () => byId(id).click();
    if (!byId("menu").hidden) {
      return { Escape: () => {
        byId("menu").hidden = true;
        graph.scroller.focus();
      } };
    }
    return {
      "/": () => byId("search").select(),
      "?": click("show-help"),
      b: click(this.choices.bottomUp ? "top-down" : "bottom-up"),
      c: () => this.copyName(),
      f: click("show-table"),
      l: click("show-timeline"),
      n: () => this.goToMatch(1),
      N: () => this.goToMatch(-1),
      r: click("compare"),
      t: click("theme"),
      v: () => this.showFunction(),
      z: click("zoom-time"),
      Escape: () => this.escape(),
      Backspace: () => this.zoomOut(graph),
      ...target.closest("#functions") ? this.table.keys(target) :
        target.matches("#lanes") ? this.timeline.keys(shiftKey) :
          target.matches("#lines") ? {} : this.graphKeys(graph, target),
    };
  }

  // A button has its own use for Enter.
  graphKeys(graph, target) {
    const keys = {}, { cursor } = graph;
    for (const key of ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"]) {
      keys[key] = () => {
        graph.scroller.focus();
        graph.move(key);
      };
    }
    if (cursor && !target.matches("button")) {
      keys.Enter = () => {
        this.zoom(graph, cursor);
        graph.select(cursor);
      };
    }
    return keys;
  }
}

const app = new App(readProfile(JSON.parse(byId("data").textContent)));
