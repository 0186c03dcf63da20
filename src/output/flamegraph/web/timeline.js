// The timeline: a lane for all threads, and below it one for each, which scroll.
//
//   0 s         1 s         2 s            axis
//   All threads  ▂▂▂▂▂▂█▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂     on the CPU, coloured by the function that ran
//                ▀▀▀▀▀▀ ▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀     off the CPU, shaded by the stack that waited
//
// Time is counted in the profile's steps. A column is a whole number of them.
/* global element, fitCanvas, fittingName, formatMoment, formatWeight, formatShare, fullName */
/* global Track */
/* exported Timeline */
"use strict";

const AXIS_HEIGHT = 16, ALL_HEIGHT = 52, LANE_HEIGHT = 28, LANES_IN_SIGHT = 4, WAIT_SHARE = 0.3;
const COLUMN_WIDTH = 3, TICK_WIDTH = 80, DRAG_WIDTH = 4, HANDLE_WIDTH = 5;
const STACK_LINES = 8;

class Timeline {
  // `listener` has chooseRange(range, done), chooseLane(thread, event) and a `tooltip`.
  constructor(section, profile, listener) {
    this.section = section;
    this.scroller = section.querySelector("#lanes");
    this.canvas = section.querySelector("canvas");
    this.profile = profile;
    this.listener = listener;
    this.tracks = new Map(); // by event
    this.bars = new Map(); // by track and thread, for the columns of `barsKey`
    this.threads = [];
    this.state = this.running = this.waiting = this.drag = this.barsKey = null;
    this.pending = false;

    const on = (type, action) => this.canvas.addEventListener(type, action);
    on("pointerdown", event => event.button || this.press(event));
    on("pointermove", event => this.drag ? this.dragTo(event, false) : this.hover(event));
    on("pointerup", event => this.drag && this.release(event));
    on("pointercancel", event => this.drag && this.cancel(event));
    on("pointerleave", () => listener.tooltip.hide());
    this.scroller.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
  }

  trackOf(event) {
    if (event && !this.tracks.has(event)) this.tracks.set(event, new Track(this.profile, event));
    return event ? this.tracks.get(event) : null;
  }

  // `state` has the event, wantsThread(), range, window, matches and palette.
  show(state) {
    const before = this.state || {}, timed = this.profile.events.filter(event => event.timed);
    this.state = state;
    if (state.event !== before.event) {
      [this.running, this.waiting] = ["running", "waiting"].map(measures =>
        this.trackOf([state.event, ...timed].find(event => event.measures === measures)));
      if (!this.running && !this.waiting) this.running = this.trackOf(state.event);
      const weightIn = (track, { id }) => track ? track.threadWeights[id] : 0;
      const order = track => (a, b) => weightIn(track, b) - weightIn(track, a);
      this.threads = this.profile.threads
        .filter(thread => weightIn(this.running, thread) || weightIn(this.waiting, thread))
        .sort(order(this.waiting)).sort(order(this.running));
      if (this.threads.length < 2) this.threads = [];
      const heightOf = lanes => `${AXIS_HEIGHT + ALL_HEIGHT + lanes * LANE_HEIGHT}px`;
      this.canvas.parentNode.style.height = heightOf(this.threads.length);
      this.scroller.style.height = heightOf(Math.min(this.threads.length, LANES_IN_SIGHT + 0.5));
    }
    if (["event", "matches", "palette"].some(key => state[key] !== before[key])) {
      this.bars.clear();
      this.showLegend();
    }
    this.redraw();
  }

  showLegend() {
    const { palette, matches } = this.state;
    const entry = (colour, text, title = "") => Object.assign(
      element("li", "", palette.swatch(palette.of(colour)), text), { title });
    const functions = this.running ? this.running.functions : [];
    this.section.querySelector("ul").replaceChildren(...matches ? [entry("match", "Matched")] : [
      ...this.waiting ? [entry("wait-0", "Blocked"), entry("wait-preempted", "Preempted")] : [],
      ...functions.map((label, i) =>
        entry(`series-${i}`, fittingName(label, 130), fullName(label))),
    ]);
  }

  // Where the plot lies on the canvas, and its columns. Each is long enough for a few samples, or
  // steady work would look like stripes.
  measure() {
    const [from, to] = this.state.window, { running } = this, { time } = this.profile;
    const left = this.canvas.clientWidth < 560 ? 84 : 150, width = this.canvas.clientWidth - left;
    const period = running && running.event.isTime ? running.weight / running.samples : 0;
    const size = Math.max(1, Math.ceil((to - from) * COLUMN_WIDTH / width),
      Math.min(Math.ceil(4 * period / time.step), Math.floor((to - from) / 20)));
    return {
      left, width, from, to, size,
      count: Math.ceil((to - from) / size),
      xOf: step => left + width * (Math.max(from, Math.min(to, step)) - from) / (to - from),
      stepAt: x => from + (to - from) * Math.max(0, Math.min(1, (x - left) / width)),
    };
  }

  barsOf(track, thread, plot) {
    const key = `${plot.from} ${plot.size} ${plot.count}`;
    if (key !== this.barsKey) this.bars.clear();
    this.barsKey = key;
    const id = `${track === this.waiting} ${thread ? thread.id : ""}`;
    if (!this.bars.has(id))
      this.bars.set(id, track.bars(thread, this.profile.time, plot, this.state.matches));
    return this.bars.get(id);
  }

  // The weight of a column that fills its lane: for time, one busy thread's or more.
  scaleOf(track, thread, plot) {
    const busy = track.event.isTime ? plot.size * this.profile.time.step : 0;
    if (thread && busy) return busy;
    const { sums, peaks } = this.barsOf(track, null, plot);
    return Math.max(busy, ...peaks || sums) || 1;
  }

  // The part of a lane that each track has.
  bandsOf(top, height) {
    const { running, waiting } = this, room = height - 3;
    const waits = !waiting ? 0 : running ? Math.round(room * WAIT_SHARE) : room;
    return [
      { track: running, top: top + 1, height: room - waits },
      { track: waiting, top: top + 2 + room - waits, height: waits },
    ].filter(band => band.track);
  }

  drawBand(context, plot, thread, { track, top, height }) {
    const { colours, layers, peaks } = this.barsOf(track, thread, plot);
    const scale = height / this.scaleOf(track, thread, plot);
    const paint = (weights, bases) => weights.forEach((weight, column) => {
      const base = bases[column], tall = Math.min(weight * scale, height - base);
      if (!(tall > 0)) return;
      const x = Math.round(plot.xOf(plot.from + column * plot.size));
      const right = Math.round(plot.xOf(plot.from + (column + 1) * plot.size));
      context.fillRect(x, track === this.waiting ? top + base : top + height - base - tall,
        right - x, Math.max(tall, base ? 0 : 1));
      bases[column] += tall;
    });
    context.fillStyle = this.state.palette.of("peak");
    if (peaks) paint(peaks, new Float64Array(plot.count));
    const bases = new Float64Array(plot.count);
    layers.forEach((weights, i) => {
      context.fillStyle = this.state.palette.of(colours[i]);
      paint(weights, bases);
    });
  }

  drawLane(context, plot, thread, top, height) {
    const { palette, wantsThread, allThreads } = this.state;
    const chosen = thread ? !allThreads && wantsThread(thread) : allThreads;
    context.fillStyle = palette[chosen && thread ? "hover" : "page"];
    context.fillRect(0, top, plot.left + plot.width, height);
    context.fillStyle = palette.line;
    context.fillRect(0, top + height - 1, plot.left + plot.width, 1);
    context.fillStyle = palette[chosen ? "accent" : "faint"];
    const name = !thread ? "All threads" :
      plot.left < 100 ? thread.comm : `${thread.comm} ${thread.tid}`;
    context.fillText(name, 2, top + height / 2 + 4, plot.left - 8);
    for (const band of this.bandsOf(top, height)) this.drawBand(context, plot, thread, band);
  }

  drawAxis(context, plot) {
    const { palette } = this.state, { time } = this.profile;
    context.fillStyle = palette.page;
    context.fillRect(0, 0, plot.left + plot.width, AXIS_HEIGHT);
    context.fillStyle = palette.faint;
    const least = (plot.to - plot.from) * time.step * TICK_WIDTH / plot.width;
    const decade = 10 ** Math.floor(Math.log10(least));
    const gap = [1, 2, 5, 10].find(n => n * decade >= least) * decade / time.step;
    for (let tick = Math.ceil(plot.from / gap); tick * gap < plot.to; tick++) {
      const x = Math.round(plot.xOf(tick * gap));
      context.fillRect(x, 4, 1, AXIS_HEIGHT - 4);
      const text = `${formatMoment(tick * gap, time, gap)} s`;
      if (x + 4 + context.measureText(text).width < plot.left + plot.width)
        context.fillText(text, x + 4, AXIS_HEIGHT - 4);
    }
  }

  // What lies outside it is veiled.
  drawRange(context, plot, height) {
    const { palette, range } = this.state, [start, end] = range.map(plot.xOf);
    context.fillStyle = palette.page;
    context.globalAlpha = 0.62;
    context.fillRect(plot.left, AXIS_HEIGHT, start - plot.left, height);
    context.fillRect(end, AXIS_HEIGHT, plot.left + plot.width - end, height);
    context.globalAlpha = 1;
    context.fillStyle = palette.accent;
    for (const x of [start, end]) context.fillRect(Math.round(x) - 1, AXIS_HEIGHT, 1.5, height);
    context.fillRect(start, AXIS_HEIGHT - 2, end - start, 2);
  }

  redraw() {
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame(() => {
      this.pending = false;
      if (this.state && this.canvas.clientWidth) this.draw();
    });
  }

  draw() {
    const { clientHeight, scrollTop } = this.scroller;
    const context = fitCanvas(this.canvas, clientHeight), plot = this.measure();
    for (let i = Math.floor(scrollTop / LANE_HEIGHT); i < this.threads.length; i++) {
      const top = AXIS_HEIGHT + ALL_HEIGHT + i * LANE_HEIGHT - scrollTop;
      if (top >= clientHeight) break;
      this.drawLane(context, plot, this.threads[i], top, LANE_HEIGHT);
    }
    this.drawLane(context, plot, null, AXIS_HEIGHT, ALL_HEIGHT);
    this.drawAxis(context, plot);
    if (this.state.range) this.drawRange(context, plot, clientHeight);
  }

  // The thread, which is null for all, and the track at a height on the canvas.
  placeAt(y) {
    const below = y - AXIS_HEIGHT - ALL_HEIGHT, scrolled = below + this.scroller.scrollTop;
    const thread = (below >= 0 && this.threads[Math.floor(scrolled / LANE_HEIGHT)]) || null;
    const bands = thread ? this.bandsOf(y - scrolled % LANE_HEIGHT, LANE_HEIGHT) :
      this.bandsOf(AXIS_HEIGHT, ALL_HEIGHT);
    return { thread, track: (bands.filter(band => y >= band.top).pop() || bands[0]).track };
  }

  // The other end of the range, if `x` is on one of its ends.
  anchorAt(x, plot) {
    const { range } = this.state;
    const end = range ? range.findIndex(step => Math.abs(plot.xOf(step) - x) < HANDLE_WIDTH) : -1;
    return end < 0 ? null : range[1 - end];
  }

  press({ offsetX, offsetY, pointerId }) {
    const plot = this.measure(), anchor = this.anchorAt(offsetX, plot);
    this.drag = {
      x: offsetX, y: offsetY, moved: false, before: this.state.range,
      anchor: anchor === null ? plot.stepAt(offsetX) : anchor,
    };
    this.canvas.setPointerCapture(pointerId);
    this.listener.tooltip.hide();
  }

  dragTo({ offsetX }, done) {
    const { drag } = this, step = this.measure().stepAt(offsetX);
    drag.moved = drag.moved || Math.abs(offsetX - drag.x) >= DRAG_WIDTH;
    const from = Math.min(Math.round(Math.min(step, drag.anchor)), this.profile.time.count - 1);
    const to = Math.max(Math.round(Math.max(step, drag.anchor)), from + 1);
    if (drag.moved) this.listener.chooseRange([from, to], done);
  }

  release(event) {
    this.dragTo(event, true);
    const { moved, x, y } = this.drag, { thread, track } = this.placeAt(y);
    this.drag = null;
    if (!moved) this.listener.chooseLane(thread, x < this.measure().left ? null : track.event);
  }

  cancel() {
    this.listener.chooseRange(this.drag.before, false);
    this.drag = null;
  }

  // The weight of a column, and the innermost user frames of its heaviest stack.
  describe(track, thread, column) {
    const { labels, time } = this.profile, { nodes, series: { node } } = track.event;
    const weights = new Map();
    let whole = 0, heaviest = 0;
    track.spread(thread, time, column, (i, _, weight) => {
      weights.set(node[i], (weights.get(node[i]) || 0) + weight);
      whole += weight;
      if (!heaviest || weights.get(node[i]) > weights.get(heaviest)) heaviest = node[i];
    });
    const path = [];
    for (let n = heaviest; n; n = nodes.parent[n]) path.push(labels[nodes.label[n]]);
    const user = path.findIndex(({ kind }) => ["user", "inlined", "jit"].includes(kind));
    const shown = path.slice(Math.max(0, user - 1)).slice(0, STACK_LINES);
    const busy = track.event.isTime && whole ?
      ` · ${formatShare(whole, column.size * time.step)} of one thread` : "";
    return [
      [track === this.waiting ? "Off the CPU" : track.event.name,
        formatWeight(whole, track.event) + busy],
      ["Mostly in", shown.map(label => fittingName(label, 260)).join("\n")],
    ];
  }

  hover({ offsetX, offsetY, clientX, clientY }) {
    const plot = this.measure(), { thread, track } = this.placeAt(offsetY), { time } = this.profile;
    const { tooltip } = this.listener, inPlot = offsetX >= plot.left;
    this.canvas.style.cursor = !inPlot ? "pointer" :
      this.anchorAt(offsetX, plot) === null ? "crosshair" : "ew-resize";
    const index = Math.floor((plot.stepAt(offsetX) - plot.from) / plot.size);
    const column = inPlot ? { from: plot.from + index * plot.size, size: plot.size, count: 1 } :
      { from: 0, size: time.count, count: 1 };
    const name = thread ? `${thread.comm} ${thread.pid}/${thread.tid}` : "All threads";
    const title = inPlot ? `${name} at ${formatMoment(column.from, time)} s` : name;
    tooltip.show(title + track.event.name,
      () => ({ title, facts: this.describe(track, thread, column) }), clientX, clientY);
  }

  // The arrows move the range by its length; with Shift they move its end.
  keys(shift) {
    const { range, window: [first, last] } = this.state, { count } = this.profile.time;
    const tenth = Math.ceil((last - first) / 10);
    const move = sign => {
      const [from, to] = range || [first, first + tenth], length = to - from;
      const start = Math.max(0, Math.min(from + sign * length, count - length));
      const end = Math.max(from + 1, Math.min(to + sign * Math.ceil(length / 4), count));
      this.listener.chooseRange(!range ? [from, to] : shift ? [from, end] : [start, start + length],
        true);
    };
    return { ArrowLeft: () => move(-1), ArrowRight: () => move(1) };
  }
}
