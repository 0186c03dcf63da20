// What the timeline draws of one event: its weight in columns of time, by thread and by colour.
/* global stepsOf */
/* exported Track */
"use strict";

const COLOURED_FUNCTIONS = 6, WAIT_SHADES = 4;
const PEAK_NS = 50e6; // the shortest burst that stands out of a much longer column
const BURST_SPANS = 300, BURST_CANDIDATES = 2000;

const shades = (name, count) => Array.from({ length: count }, (_, i) => `${name}-${i}`);

// `ranks` has each series' place among `colours`. A null thread stands for all, and columns are
// { from, size, count } in steps.
class Track {
  constructor(profile, event) {
    const { count, thread, first } = event.series;
    this.event = event;
    this.all = Array.from(thread.keys());
    this.byThread = profile.threads.map(() => []);
    this.threadWeights = new Float64Array(profile.threads.length);
    this.weights = new Float64Array(count); // by series
    this.samples = this.weight = 0;
    for (let i = 0; i < count; i++) {
      for (let cell = first[i]; cell < first[i + 1]; cell++) {
        this.weights[i] += event.cells.weight[cell];
        this.samples += event.cells.samples[cell];
      }
      this.weight += this.weights[i];
      this.byThread[thread[i]].push(i);
      this.threadWeights[thread[i]] += this.weights[i];
    }
    this.functions = [];
    if (event.measures === "waiting") this.colourByStack(profile);
    else this.colourByFunction(profile);
  }

  // The keys of the series, heaviest first.
  heaviest(keyOf) {
    const sums = new Map();
    this.weights.forEach((weight, i) => sums.set(keyOf(i), (sums.get(keyOf(i)) || 0) + weight));
    return [...sums].sort((a, b) => b[1] - a[1] || a[0] - b[0]).map(([key]) => key);
  }

  colourByStack({ labels }) {
    const { nodes, series: { node } } = this.event;
    const ranks = new Map(this.heaviest(i => node[i]).map((n, rank) => [n, rank % WAIT_SHADES]));
    this.ranks = Uint8Array.from(node, n =>
      labels[nodes.label[n]].kind === "preempted" ? WAIT_SHADES : ranks.get(n));
    this.colours = [...shades("wait", WAIT_SHADES), "wait-preempted"];
  }

  // The colours go to the functions that weigh most at some moment, so that a burst has one.
  colourByFunction({ labels, time }) {
    const { nodes, series: { node } } = this.event;
    const functionOf = i => nodes.label[nodes.real[node[i]]];
    const size = Math.max(time.count / BURST_SPANS, PEAK_NS / time.step);
    const spans = { from: 0, size, count: Math.ceil(time.count / size) };
    const candidates = this.heaviest(functionOf).slice(0, BURST_CANDIDATES), sums = [];
    for (const id of candidates) sums[id] = new Float64Array(spans.count);
    this.spread(null, time, spans, (i, span, weight) => {
      if (sums[functionOf(i)]) sums[functionOf(i)][span] += weight;
    });
    const chosen = candidates.map(id => [id, Math.max(...sums[id])]).sort((a, b) => b[1] - a[1])
      .slice(0, COLOURED_FUNCTIONS).map(([id]) => id);
    const ids = candidates.filter(id => chosen.includes(id));
    this.functions = ids.map(id => labels[id]);
    this.ranks = Uint8Array.from(this.all, i =>
      ids.includes(functionOf(i)) ? ids.indexOf(functionOf(i)) : COLOURED_FUNCTIONS);
    this.colours = [...shades("series", COLOURED_FUNCTIONS), "series-other"];
  }

  seriesOf(thread) {
    return thread ? this.byThread[thread.id] : this.all;
  }

  // Calls back with each series, column and the weight that it has there.
  spread(thread, time, { from, size, count }, visit) {
    const { event } = this, { first } = event.series, { step, weight } = event.cells;
    for (const i of this.seriesOf(thread)) {
      for (let cell = first[i]; cell < first[i + 1]; cell++) {
        const start = (step[cell] - from) / size, length = stepsOf(event, cell, time) / size;
        const end = Math.min(start + length, count);
        for (let column = Math.max(0, Math.floor(start)); column < end - 1e-9; column++) {
          const part = Math.min(end, column + 1) - Math.max(start, column);
          visit(i, column, weight[cell] * part / length);
        }
      }
    }
  }

  // For each colour, the weights by column; and each column's sum. With `matches`, the colours are
  // of the stacks that have one and of the others.
  bars(thread, time, columns, matches) {
    const colours = matches ? ["match", "series-other"] : this.colours;
    const layers = colours.map(() => new Float64Array(columns.count));
    const sums = new Float64Array(columns.count), { node } = this.event.series;
    const matched = matches && matches.onPath(this.event.nodes);
    this.spread(thread, time, columns, (i, column, weight) => {
      layers[matched ? 1 - matched[node[i]] : this.ranks[i]][column] += weight;
      sums[column] += weight;
    });
    return { colours, layers, sums, peaks: this.peaks(thread, time, columns) };
  }

  // What each column would weigh if all of it were like its busiest part. Null for short columns.
  peaks(thread, time, columns) {
    const parts = Math.floor(columns.size / Math.ceil(PEAK_NS / time.step));
    if (parts < 2 || this.event.lasts) return null;
    const fine = { from: columns.from, size: columns.size / parts, count: columns.count * parts };
    const sums = new Float64Array(fine.count), peaks = new Float64Array(columns.count);
    this.spread(thread, time, fine, (i, part, weight) => sums[part] += weight);
    sums.forEach((sum, part) => {
      const column = Math.floor(part / parts);
      peaks[column] = Math.max(peaks[column], sum * parts);
    });
    return peaks;
  }
}
