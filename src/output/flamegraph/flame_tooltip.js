// What is said of the frame under the mouse or the keyboard's cursor.
/* global element, formatCount, formatWeight, formatShare, formatChange, formatDelta */
/* exported Tooltip, KIND_TITLES */
"use strict";

const KIND_TITLES = {
  user: "User",
  inlined: "Inlined",
  jit: "JIT",
  kernel: "Kernel",
  module: "Module",
  bpf: "BPF",
  unmapped: "Unmapped",
  truncated: "Truncated",
};

const SOURCE_LINES = 3, LONG_PATH = 60, POINTER_GAP = 14;

function shortPath(path) {
  const start = path.length > LONG_PATH ? path.indexOf("/", path.length - LONG_PATH) : -1;
  return start > 0 ? `…${path.slice(start)}` : path;
}

// The heaviest source lines among `sites`, which maps each to its weight.
function describeLines(sites, whole, profile) {
  const lines = new Map();
  for (const [site, weight] of sites) {
    const source = profile.sourceOf(site);
    if (source) lines.set(source, (lines.get(source) || 0) + weight);
  }
  return [...lines].sort((a, b) => b[1] - a[1]).slice(0, SOURCE_LINES)
    .map(([source, weight]) =>
      shortPath(source) + (weight < whole ? ` · ${formatShare(weight, whole)}` : ""))
    .join("\n");
}

function describeWeights(node, details, slice) {
  const { event } = slice;
  const weigh = (weight, whole) => `${formatWeight(weight, event)} · ${formatShare(weight, whole)}`;
  const change = (old, now) => `${formatDelta(old, now, event)} · ${formatChange(old, now)}`;
  const total = `${weigh(node.now, slice.now)} · ${formatCount(details.samples, "sample")}`;
  if (!slice.profile.isDiff)
    return [["Total", total], ["Self", details.self && weigh(details.self, slice.now)]];
  return [
    ["Old", `${weigh(node.old, slice.old)} · ${formatCount(details.oldSamples, "sample")}`],
    ["New", total],
    ["Change", change(node.old, node.now)],
    ["Self change", details.oldSelf + details.self && change(details.oldSelf, details.self)],
  ];
}

function describe(node, tree) {
  const { label } = node, details = tree.detailsOf(node), whole = node.now || node.old;
  return [
    ...describeWeights(node, details, tree.slice),
    ["Object", label.object && `${label.object} · ${KIND_TITLES[label.kind]}`],
    ["No name", label.reason],
    ["Note", label.kind === "truncated" && "The outermost callers of these stacks are missing."],
    ["Source", describeLines(details.lines, whole, tree.profile)],
    [label.kind === "inlined" ? "Inlined at" : "Called at",
      describeLines(details.callers, whole, tree.profile)],
  ].filter(([, text]) => text);
}

class Tooltip {
  constructor(box) {
    this.box = box;
    this.node = null;
  }

  show(node, tree, x, y) {
    const { box } = this;
    box.hidden = !node;
    if (!node) return;
    if (node !== this.node) {
      const facts = describe(node, tree)
        .flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]);
      box.replaceChildren(element("strong", "", node.label.name), element("dl", "", ...facts));
      this.node = node;
    }
    const fitsBelow = y + POINTER_GAP + box.offsetHeight < innerHeight;
    const top = fitsBelow ? y + POINTER_GAP : y - POINTER_GAP - box.offsetHeight;
    const left = Math.min(x + POINTER_GAP, innerWidth - box.offsetWidth - POINTER_GAP);
    box.style.left = `${Math.max(0, left)}px`;
    box.style.top = `${Math.max(0, top)}px`;
  }
}
