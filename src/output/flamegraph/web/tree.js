// The frames of a graph. They are made as they are looked at, so that a tree's size costs nothing
// until one zooms in.
/* global totalsOf, chanceOfChange, FALSE_ALARM_RATE */
/* exported Tree, Matches */
"use strict";

// A frame stands for the nodes `at` of the profile, which differ in their source lines. Each weighs
// as much as its node in `from`: itself, or in an inverted tree the node where its path began.
class Frame {
  constructor(label, parent) {
    this.label = label;
    this.parent = parent;
    this.depth = this.lastDepth = parent ? parent.depth + 1 : 0;
    this.at = [];
    this.from = [];
    this.x = this.width = this.old = this.now = 0;
    this.children = this.isNoise = null;
  }

  // From below the root down to this frame.
  path() {
    const frames = [];
    for (let frame = this; frame.parent; frame = frame.parent) frames.push(frame);
    return frames.reverse();
  }
}

// The labels that a search has found, as flags.
class Matches {
  constructor(labels) {
    this.labels = labels;
    this.paths = new Map();
  }

  // For each node, whether its path from the root holds a match.
  onPath(nodes) {
    if (!this.paths.has(nodes)) {
      const { count, parent, label } = nodes, flags = new Uint8Array(count);
      for (let n = 1; n < count; n++) flags[n] = flags[parent[n]] | this.labels[label[n]];
      this.paths.set(nodes, flags);
    }
    return this.paths.get(nodes);
  }
}

class Tree {
  // The root is all stacks, or the function `label`. An inverted tree grows towards the callers.
  // `width` says which side of a comparison makes a frame's width: "old", "new" or "both".
  // The old weights are multiplied by `oldScale` before a change is judged.
  constructor(slice, { inverted = false, label = null, width, oldScale = 1 }) {
    this.slice = slice;
    this.profile = slice.profile;
    this.nodes = slice.nodes;
    this.inverted = inverted;
    this.isBottomUp = inverted && !label;
    const weightsOf = side => side && (this.isBottomUp ? side.own : side.total);
    const now = this.now = weightsOf(slice.now), old = this.old = weightsOf(slice.old);
    this.widths = !old || width === "new" ? now :
      width === "old" ? old : now.map((weight, n) => weight + old[n]);
    this.heights = inverted ? this.nodes.depth : this.measureHeights();
    this.childByLabel = new Array(this.profile.labels.length).fill(null);
    this.matches = this.matchedBelow = this.samples = null;
    this.oldScale = oldScale;
    this.root = new Frame(label || this.profile.rootLabel, null);
    this.fillRoot();
  }

  measureHeights() {
    const { count, parent } = this.nodes, heights = new Int32Array(count);
    for (let n = count - 1; n > 0; n--)
      if (this.widths[n] && heights[n] >= heights[parent[n]]) heights[parent[n]] = heights[n] + 1;
    return heights;
  }

  // Of a recursive function, the outermost call stands for the others.
  fillRoot() {
    const { count, end, label } = this.nodes, { root } = this;
    for (let n = 0; n < count;) {
      const isRoot = label[n] === root.label.id;
      if (this.isBottomUp || isRoot) this.add(root, n, n);
      n = isRoot && !this.isBottomUp ? end[n] : n + 1;
    }
  }

  add(frame, at, from) {
    const now = this.now[from], old = this.old ? this.old[from] : 0;
    if (!now && !old) return;
    frame.at.push(at);
    frame.from.push(from);
    frame.width += this.widths[from];
    frame.now += now;
    frame.old += old;
    frame.lastDepth = Math.max(frame.lastDepth, frame.depth + this.heights[at]);
  }

  // Whether chance can explain a frame's change in a diff. As in the table of `diff`, the rate of
  // false alarms is shared out among the events and the functions.
  isNoise(frame) {
    const { slice, profile } = this;
    if (!profile.isDiff) return false;
    if (frame.isNoise !== null) return frame.isNoise;
    this.samples = this.samples || [slice.old, slice.now].map(({ samples }) =>
      this.isBottomUp ? samples : totalsOf(this.nodes, samples.slice()));
    const [old, now] = ["old", "now"].map((side, i) => {
      const samples = frame.from.reduce((sum, from) => sum + this.samples[i][from], 0);
      const period = samples ? frame[side] / samples : slice.whole(side) / slice[side].sampleCount;
      return { samples, period: period * (i ? 1 : this.oldScale) };
    });
    const comparisons = 2 * profile.events.length * profile.labels.length;
    return frame.isNoise = chanceOfChange(old, now) * comparisons >= FALSE_ALARM_RATE;
  }

  // Widest first. Bottom-up starts at real functions, so that its first row is the table's Self.
  childrenOf(frame) {
    if (frame.children) return frame.children;
    const { parent, end, label, real } = this.nodes, { childByLabel } = this, children = [];
    const visit = (at, from) => {
      const id = label[at];
      if (!childByLabel[id])
        children.push(childByLabel[id] = new Frame(this.profile.labels[id], frame));
      this.add(childByLabel[id], at, from);
    };
    const upward = this.isBottomUp && !frame.parent ? real : parent;
    frame.at.forEach((at, i) => {
      if (!this.inverted) for (let n = at + 1; n < end[at]; n = end[n]) visit(n, n);
      else if (upward[at]) visit(upward[at], frame.from[i]);
    });
    children.sort((a, b) => b.width - a.width || a.label.id - b.label.id);
    let x = frame.x;
    for (const child of children) {
      child.x = x;
      x += child.width;
      childByLabel[child.label.id] = null;
    }
    return frame.children = children.filter(child => child.width > 0);
  }

  // The frame that these label ids lead to, or the last one on the way that this tree has.
  frameAt(path) {
    let frame = this.root;
    for (const id of path) {
      const child = this.childrenOf(frame).find(candidate => candidate.label.id === id);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  // Calls back with each run of nodes in which the frame's stacks end.
  eachRun(frame, visit) {
    for (const from of frame.from) visit(from, this.isBottomUp ? from + 1 : this.nodes.end[from]);
  }

  // `own` weights, without the stacks that are not the frame's.
  within(frame, own) {
    if (frame.label === this.profile.rootLabel) return own;
    const kept = new Float64Array(own.length);
    this.eachRun(frame, (start, end) => kept.set(own.subarray(start, end), start));
    return kept;
  }

  search(matches) {
    this.matches = matches;
    this.matchedBelow = new Map();
  }

  // For each node, how much of its weight has a match at it or among its callees.
  below(weights) {
    if (this.matchedBelow.has(weights)) return this.matchedBelow.get(weights);
    const { count, parent, label } = this.nodes, sums = new Float64Array(count);
    for (let n = count - 1; n > 0 && !this.isBottomUp; n--) {
      if (this.matches.labels[label[n]]) sums[n] = weights[n];
      sums[parent[n]] += sums[n];
    }
    this.matchedBelow.set(weights, sums);
    return sums;
  }

  // The weight of the frame's stacks that have a match anywhere.
  matchedWeight(frame, side) {
    const weights = this[side], below = this.below(weights);
    const onPath = this.matches.onPath(this.nodes);
    return frame.from.reduce((sum, n) => sum + (onPath[n] ? weights : below)[n], 0);
  }

  // How much of the frame's width has a match in it or further from the root.
  matchedWidth({ at, from }) {
    const { widths } = this, below = this.inverted ? null : this.below(widths);
    const onPath = this.matches.onPath(this.nodes);
    return at.reduce((sum, n, i) => sum + (below ? below[n] : onPath[n] * widths[from[i]]), 0);
  }

  // The matching frames from `start` on, widest first. Recursive calls are passed over.
  * matchesFrom(start) {
    const { labels } = this.matches, queue = [{ frame: start, width: this.matchedWidth(start) }];
    const recurses = frame => {
      let caller = frame.parent;
      while (caller && caller.depth >= start.depth && caller.label !== frame.label)
        caller = caller.parent;
      return caller && caller.depth >= start.depth;
    };
    while (queue.length) {
      const { frame } = queue.pop();
      if (labels[frame.label.id] && !recurses(frame)) yield frame;
      for (const child of this.childrenOf(frame).slice().reverse()) {
        const width = this.matchedWidth(child);
        let place = queue.length;
        while (width && place && queue[place - 1].width > width) place--;
        if (width) queue.splice(place, 0, { frame: child, width });
      }
    }
  }

  // What only a tooltip needs: samples, Self, and the weights of its sites and its callers'.
  detailsOf(frame) {
    const { slice, nodes } = this, details = { lines: new Map(), callers: new Map() };
    for (const side of slice.compares ? ["old", "now"] : ["now"]) {
      const sums = details[side] = { samples: 0, self: 0, innermost: 0 };
      this.eachRun(frame, (start, end) => {
        for (let n = start; n < end; n++) sums.samples += slice[side].samples[n];
      });
      for (const n of this.inverted ? [] : frame.at) {
        if (nodes.real[n] === n) sums.self += slice.selfOf(side, n);
        else sums.innermost += slice[side].own[n];
      }
    }
    // Two builds number their lines differently, so only one of them is counted.
    const weights = frame.now ? this.now : this.old;
    const count = (map, n, weight) => n && weight &&
      map.set(nodes.site[n], (map.get(nodes.site[n]) || 0) + weight);
    if (frame.label !== this.profile.rootLabel) {
      frame.at.forEach((n, i) => {
        count(details.lines, n, weights[frame.from[i]]);
        count(details.callers, nodes.parent[n], weights[frame.from[i]]);
      });
    }
    return details;
  }
}
