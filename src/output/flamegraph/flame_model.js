// The profile that page.c wrote, and the call trees and totals that follow from it.
/* exported readProfile, Slice, Tree */
"use strict";

// One event's stacks. Stack i is sites[starts[i]] up to sites[starts[i + 1]], outermost first.
// Outside a diff, the weights in `old` are zero.
function readStacks(numbers, isDiff) {
  let count = 0, size = 0;
  for (let at = 0; at < numbers.length; at += 5 + numbers[at + 1]) {
    size += numbers[at] + numbers[at + 1];
    count++;
  }
  const sites = new Int32Array(size), starts = new Int32Array(count + 1);
  const threads = new Int32Array(count);
  const [old, now, oldSamples, samples] = [0, 1, 2, 3].map(() => new Float64Array(count));
  for (let i = 0, at = 0, previous = 0; i < count; previous = starts[i++]) {
    const shared = numbers[at++];
    let end = starts[i] + shared;
    sites.copyWithin(starts[i], previous, previous + shared);
    for (let added = numbers[at++]; added > 0; added--) sites[end++] = numbers[at++];
    starts[i + 1] = end;
    const leaf = numbers[at++], isOld = isDiff && !leaf;
    threads[i] = isDiff ? 0 : leaf;
    (isOld ? oldSamples : samples)[i] = numbers[at++];
    (isOld ? old : now)[i] = numbers[at++];
  }
  return { count, sites, starts, threads, old, now, oldSamples, samples };
}

function readProfile(data) {
  return {
    title: data.title,
    isDiff: data.isDiff,
    labels: data.labels.map(([name, object, kind, reason], id) => ({
      id, object: data.strings[object], kind: data.kinds[kind],
      ...reason === "uncertain" ? { name: `${name} (uncertain)` } : { name, reason },
    })),
    siteLabels: Int32Array.from(data.sites, site => site[0]),
    siteIsInlined: Uint8Array.from(data.sites, site => site[1]),
    sourceOf(site) {
      const [, , file, line] = data.sites[site];
      return file === undefined ? "" : data.strings[file] + (line ? `:${line}` : "");
    },
    threads: data.threads.map(([comm, pid, tid], id) => ({ id, comm, pid, tid })),
    events: data.events.map(event =>
      ({ name: event.name, isTime: event.isTime, stacks: readStacks(event.stacks, data.isDiff) })),
  };
}

// The stacks of one event in some threads.
class Slice {
  constructor(profile, event, wantsThread) {
    this.profile = profile;
    this.event = event;
    this.stacks = event.stacks;
    this.ids = Int32Array.from(this.stacks.threads.keys())
      .filter(i => wantsThread(profile.threads[this.stacks.threads[i]]));
    for (const measure of ["old", "now", "oldSamples", "samples"]) {
      const weights = this.stacks[measure];
      this[measure] = this.ids.reduce((sum, i) => sum + weights[i], 0);
    }
  }

  // Where in `sites` the stack's last real function is. As in perf, Self goes to that one.
  selfIndexOf(stack) {
    let at = this.stacks.starts[stack + 1] - 1;
    while (this.profile.siteIsInlined[this.stacks.sites[at]]) at--;
    return at;
  }

  // Each function's own and total weight. Recursion counts once.
  functions() {
    const { labels, siteLabels } = this.profile, { sites, starts, old, now } = this.stacks;
    const rows = labels.map(label =>
      ({ label, self: 0, total: 0, oldSelf: 0, oldTotal: 0, lastStack: -1 }));
    for (const i of this.ids) {
      let row;
      for (let at = starts[i]; at < starts[i + 1]; at++) {
        row = rows[siteLabels[sites[at]]];
        if (row.lastStack === i) continue;
        row.lastStack = i;
        row.total += now[i];
        row.oldTotal += old[i];
      }
      row = rows[siteLabels[sites[this.selfIndexOf(i)]]];
      row.self += now[i];
      row.oldSelf += old[i];
    }
    return rows.filter(row => row.lastStack >= 0 && row.label.kind !== "thread");
  }
}

// A frame of the graph. `order` holds its stacks from `start` up to `end`.
class TreeNode {
  constructor(label, parent) {
    this.label = label;
    this.parent = parent;
    this.depth = this.lastDepth = parent ? parent.depth + 1 : 0;
    this.start = this.end = 0;
    this.x = this.width = this.old = this.now = 0;
    this.children = null;
  }
}

// A call tree that grows as it is looked at, so that its size costs nothing until one zooms in.
class Tree {
  // `width` says which side of a diff makes a frame's width: "old", "new" or "both".
  constructor(slice, inverted, width) {
    const { old, now } = this.stacks = slice.stacks;
    this.slice = slice;
    this.profile = slice.profile;
    this.inverted = inverted;
    this.widths = { old, new: now }[width] || now.map((weight, i) => weight + old[i]);
    this.order = slice.ids.slice();
    this.childByLabel = new Array(this.profile.labels.length).fill(null);
    this.matches = this.deepestMatch = null;
    this.root = new TreeNode({ id: -1, name: "all", object: "", kind: "thread" }, null);
    for (const stack of this.order) this.add(this.root, stack);
  }

  lengthOf(stack) {
    const { starts } = this.stacks;
    return (this.inverted ? this.slice.selfIndexOf(stack) + 1 : starts[stack + 1]) - starts[stack];
  }

  // Where in `sites` the stack's frame at `depth` is. The root is at depth 0, and has none.
  indexOf(stack, depth) {
    const { starts } = this.stacks;
    return this.inverted ? this.slice.selfIndexOf(stack) + 1 - depth : starts[stack] + depth - 1;
  }

  labelAt(stack, depth) {
    return this.profile.siteLabels[this.stacks.sites[this.indexOf(stack, depth)]];
  }

  add(node, stack) {
    node.end++;
    node.width += this.widths[stack];
    node.old += this.stacks.old[stack];
    node.now += this.stacks.now[stack];
    node.lastDepth = Math.max(node.lastDepth, this.lengthOf(stack));
  }

  // Widest first.
  childrenOf(node) {
    if (node.children) return node.children;
    const { order, childByLabel } = this, depth = node.depth + 1, children = [], going = [];
    let next = node.start;
    for (let at = node.start; at < node.end; at++) {
      const stack = order[at];
      if (this.lengthOf(stack) < depth) {
        order[next++] = stack;
        continue;
      }
      const id = this.labelAt(stack, depth);
      if (!childByLabel[id])
        children.push(childByLabel[id] = new TreeNode(this.profile.labels[id], node));
      this.add(childByLabel[id], stack);
      going.push(stack);
    }
    children.sort((a, b) => b.width - a.width || a.label.id - b.label.id);
    let x = node.x;
    for (const child of children) {
      const count = child.end;
      child.start = child.end = next;
      child.x = x;
      next += count;
      x += child.width;
    }
    for (const stack of going) order[childByLabel[this.labelAt(stack, depth)].end++] = stack;
    for (const child of children) childByLabel[child.label.id] = null;
    return node.children = children.filter(child => child.width > 0);
  }

  // The node of this tree with the same names as `other`, or the nearest above it.
  counterpartOf(other) {
    const path = [];
    for (; other.parent; other = other.parent) path.push(other.label);
    let node = this.root;
    for (const label of path.reverse()) {
      const child = this.childrenOf(node).find(candidate => candidate.label === label);
      if (!child) break;
      node = child;
    }
    return node;
  }

  // `matches` has a flag for each label, or is null.
  search(matches) {
    this.matches = matches;
    this.deepestMatch = matches && new Int32Array(this.stacks.count);
    if (!matches) return;
    for (const stack of this.order) {
      let depth = this.lengthOf(stack);
      while (depth > 0 && !matches[this.labelAt(stack, depth)]) depth--;
      this.deepestMatch[stack] = depth;
    }
  }

  // The weight of the stacks from `start` to `end` that have a match at `depth` or below.
  matchedWeight(weights, start, end, depth) {
    let sum = 0;
    for (let at = start; at < end; at++)
      if (this.deepestMatch[this.order[at]] >= depth) sum += weights[this.order[at]];
    return sum;
  }

  // What only a tooltip needs: samples, own weight, and the weight of each source line.
  detailsOf(node) {
    const { sites, starts, old, now, samples, oldSamples } = this.stacks;
    const details = {
      samples: 0, oldSamples: 0, self: 0, oldSelf: 0, lines: new Map(), callers: new Map(),
    };
    const count = (map, site, weight) => map.set(site, (map.get(site) || 0) + weight);
    // Two builds number their lines differently, so only one of them is counted.
    const weights = node.now ? now : old;
    for (const stack of this.order.subarray(node.start, node.end)) {
      details.samples += samples[stack];
      details.oldSamples += oldSamples[stack];
      if (!node.parent) continue;
      const at = this.indexOf(stack, node.depth);
      if (at === this.slice.selfIndexOf(stack)) {
        details.self += now[stack];
        details.oldSelf += old[stack];
      }
      if (!weights[stack]) continue;
      count(details.lines, sites[at], weights[stack]);
      if (at > starts[stack]) count(details.callers, sites[at - 1], weights[stack]);
    }
    return details;
  }
}
