// The part of a profile that the menus and the timeline choose, and its sums by function and line.
/* exported Slice, stepsOf, totalsOf */
"use strict";

// How many steps a cell lasts. A wait is sampled as it starts, and its weight is its length.
function stepsOf(event, cell, time) {
  return event.lasts ? Math.max(1, event.cells.weight[cell] / time.step) : 1;
}

// Adds each node's weight to its callers', in place.
function totalsOf({ count, parent }, weights) {
  for (let n = count - 1; n > 0; n--) weights[parent[n]] += weights[n];
  return weights;
}

// Each array is by node. `own` is the weight of the stacks that end there.
class Side {
  constructor(count) {
    this.own = new Float64Array(count);
    this.samples = new Float64Array(count);
    this.total = null;
    this.sampleCount = 0;
  }

  add(node, weight, samples) {
    this.own[node] += weight;
    this.samples[node] += samples;
    this.sampleCount += samples;
  }
}

// It has the side `now`, and in a comparison also `old`: the old recording, or what lies outside
// the range, scaled to the range's length.
class Slice {
  // `range` is null, or [from, to] in steps.
  constructor(profile, event, { wantsThread, range, compare }) {
    const nodes = this.nodes = event.nodes;
    this.profile = profile;
    this.event = event;
    this.compares = profile.isDiff || compare;
    this.titles = profile.isDiff ? { old: "Old", now: "New" } : { old: "Rest", now: "Range" };
    this.now = new Side(nodes.count);
    this.old = this.compares ? new Side(nodes.count) : null;
    for (let i = 0; i < event.series.count; i++) {
      const thread = event.series.thread[i];
      if (profile.isDiff) this.addSeries(i, thread ? this.now : this.old, null, null);
      else if (wantsThread(profile.threads[thread])) this.addSeries(i, this.now, this.old, range);
    }
    for (const side of [this.now, this.old].filter(Boolean))
      side.total = totalsOf(nodes, side.own.slice());
  }

  whole(side) {
    return this[side] ? this[side].total[0] : 0;
  }

  addSeries(i, inside, outside, range) {
    const { event, profile: { time } } = this, { node, first } = event.series;
    const { step, samples, weight } = event.cells;
    const from = range ? range[0] : 0, to = range ? range[1] : Infinity;
    const scale = outside ? (to - from) / (time.count - (to - from)) : 0;
    let weightIn = 0, weightOut = 0, samplesIn = 0, samplesOut = 0;
    for (let cell = first[i]; cell < first[i + 1]; cell++) {
      const start = step[cell], end = start + stepsOf(event, cell, time);
      const part = end <= from || start >= to ? 0 : start >= from && end <= to ? 1 :
        (Math.min(end, to) - Math.max(start, from)) / (end - start);
      weightIn += weight[cell] * part;
      weightOut += weight[cell] * (1 - part);
      if (part > 0) samplesIn += samples[cell];
      if (part < 1) samplesOut += samples[cell];
    }
    inside.add(node[i], weightIn, samplesIn);
    if (outside) outside.add(node[i], weightOut * scale, samplesOut);
  }

  // A row for each function in the stacks of a frame. As in perf, Self goes to the real function.
  // Recursion counts once.
  functions(tree, frame) {
    const { nodes, profile: { labels } } = this, rows = new Array(labels.length).fill(null);
    const rowOf = id => rows[id] || (rows[id] =
      { label: labels[id], self: 0, total: 0, innermost: 0, oldSelf: 0, oldTotal: 0 });
    const addSide = (side, fields) => {
      const own = tree ? tree.within(frame, side.own) : side.own;
      const total = own === side.own ? side.total : totalsOf(nodes, own.slice());
      const [selfs, totals, innermosts, openUntil] =
        Array.from({ length: 4 }, () => new Float64Array(labels.length));
      for (let n = 1; n < nodes.count; n = total[n] ? n + 1 : nodes.end[n]) {
        const id = nodes.label[n];
        selfs[nodes.label[nodes.real[n]]] += own[n];
        innermosts[id] += own[n];
        if (n < openUntil[id]) continue;
        totals[id] += total[n];
        openUntil[id] = nodes.end[n];
      }
      totals.forEach((weight, id) => {
        if (!weight) return;
        const row = rowOf(id);
        row[fields.self] = selfs[id];
        row[fields.total] = weight;
        if (fields.innermost) row.innermost = innermosts[id];
      });
    };
    addSide(this.now, { self: "self", total: "total", innermost: true });
    if (this.old) addSide(this.old, { self: "oldSelf", total: "oldTotal" });
    return rows.filter(row => row && row.label.kind !== "thread");
  }

  // The weight of a node's own code, with that of the functions inlined into it.
  selfOf(side, node) {
    const { end, real } = this.nodes;
    let sum = this[side].own[node];
    for (let n = node + 1; n < end[node];) {
      if (real[n] === n) n = end[n];
      else sum += this[side].own[n++];
    }
    return sum;
  }

  // The weights of a function's source lines, on the side `now`.
  lines(label) {
    const { nodes, profile: { sites } } = this, lines = new Map();
    for (let n = 1; n < nodes.count; n++) {
      const site = sites[nodes.site[n]];
      if (nodes.label[n] !== label.id || !site.file || !this.now.total[n]) continue;
      const key = `${site.line} ${site.file}`;
      if (!lines.has(key))
        lines.set(key, { file: site.file, line: site.line, self: 0, total: 0, openUntil: 0 });
      const line = lines.get(key);
      line.self += site.inlined ? this.now.own[n] : this.selfOf("now", n);
      if (n < line.openUntil) continue;
      line.total += this.now.total[n];
      line.openUntil = nodes.end[n];
    }
    return [...lines.values()];
  }
}
