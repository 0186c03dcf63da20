// Reads the profile that page.c wrote. page_events.c gives the format of an event's numbers.
/* exported readProfile */
"use strict";

const DIGIT_VALUES = new Uint8Array(128);
Array.from("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
  .forEach((digit, value) => DIGIT_VALUES[digit.charCodeAt(0)] = value);

class Numbers {
  constructor(text) {
    this.text = text;
    this.at = 0;
  }

  // Without shifts, which would keep only 32 bits.
  next() {
    let value = 0;
    for (let scale = 1; ; scale *= 32) {
      const digit = DIGIT_VALUES[this.text.charCodeAt(this.at++)];
      value += (digit & 31) * scale;
      if (!(digit & 32)) return value;
    }
  }
}

// The tree of an event's stacks, in preorder: node 0 is the root, and the subtree of node n is the
// nodes from n up to end[n]. `real` is the node of the function that an inlined one is part of.
class Nodes {
  constructor(count, rootLabel) {
    this.count = count;
    for (const column of ["parent", "end", "depth", "site", "label", "real"])
      this[column] = new Int32Array(count);
    this.end.fill(count);
    this.label[0] = rootLabel.id;
    this.last = 0;
  }

  // Adds the next stack, and returns its last node.
  read(input, sites) {
    const { parent, end, depth, site, label, real } = this;
    let above = this.last;
    for (const shared = input.next(); depth[above] > shared; above = parent[above])
      end[above] = this.last + 1;
    for (let added = input.next(); added > 0; added--) {
      const n = ++this.last;
      parent[n] = above;
      depth[n] = depth[above] + 1;
      site[n] = input.next();
      label[n] = sites[site[n]].label;
      real[n] = sites[site[n]].inlined ? real[above] : n;
      above = n;
    }
    return above;
  }
}

// Series i is the stack that ends in node[i], in thread[i]. Its cells are from first[i] up to
// first[i + 1]. Each starts at its `step`.
function readEvent(data, sites, rootLabel) {
  const { name, isTime, measures, timed, thinned, seriesCount: count, cellCount } = data;
  const input = new Numbers(data.numbers), nodes = new Nodes(data.nodeCount + 1, rootLabel);
  const node = new Int32Array(count), thread = new Int32Array(count);
  const first = new Int32Array(count + 1), step = new Int32Array(cellCount);
  const samples = new Float64Array(cellCount), weight = new Float64Array(cellCount);
  for (let i = 0, cell = 0, period = 0; i < count; i++) {
    node[i] = nodes.read(input, sites);
    thread[i] = input.next();
    first[i + 1] = cell + input.next();
    for (let lastStep = 0; cell < first[i + 1]; cell++) {
      const head = input.next();
      step[cell] = lastStep += head >>> 2;
      samples[cell] = head & 1 ? input.next() : 1;
      const periods = Math.max(samples[cell], 1);
      weight[cell] = head & 2 ? input.next() : periods * period;
      if (head & 2) period = Math.floor(weight[cell] / periods);
    }
  }
  return {
    name, isTime, measures, timed, thinned, nodes,
    lasts: measures !== "running",
    series: { count, node, thread, first },
    cells: { step, samples, weight },
  };
}

function readProfile(data) {
  const labels = data.labels.map(([name, object, kind, status], id) => ({
    id, name, object: data.strings[object], kind: data.kinds[kind],
    uncertain: status === "uncertain", reason: status === "uncertain" ? undefined : status,
  }));
  const rootLabel = { id: labels.length, name: "all", object: "", kind: "thread" };
  labels.push(rootLabel);
  const sites = data.sites.map(([label, inlined, file, line]) =>
    ({ label, inlined, file: data.strings[file], line }));
  return {
    title: data.title,
    isDiff: data.isDiff,
    labels, rootLabel, sites,
    hasInlines: sites.some(site => site.inlined),
    threads: data.threads.map(([comm, pid, tid], id) => ({ id, comm, pid, tid })),
    events: data.events.map(event => readEvent(event, sites, rootLabel)),
    time: data.time, // the length of a step in nanoseconds, and the count of steps
    sources: data.sources && new Map(data.sources.map(([file, lines]) =>
      [data.strings[file], new Map(lines)])),
  };
}
