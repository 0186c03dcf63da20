// What is said of the frame or moment under the mouse or the keyboard's cursor.
/* global element, formatCount, formatWeight, formatShare, formatChange, formatDelta, fullName */
/* exported Tooltip, describeFrame, shortPath, placeNear, KIND_TITLES */
"use strict";

const KIND_TITLES = {
  user: "User",
  inlined: "Inlined",
  jit: "JIT",
  kernel: "Kernel",
  module: "Module",
  bpf: "BPF",
  blocked: "Blocked",
  preempted: "Preempted",
  unmapped: "Unmapped",
  truncated: "Truncated",
};

const SOURCE_LINES = 3, LONG_PATH = 60, POINTER_GAP = 14, SCREEN_MARGIN = 4;

function shortPath(path) {
  const start = path.length > LONG_PATH ? path.indexOf("/", path.length - LONG_PATH) : -1;
  return start > 0 ? `…${path.slice(start)}` : path;
}

// The heaviest source lines among `sites`, which maps each to its weight.
function describeLines(sites, whole, profile) {
  const lines = new Map();
  for (const [site, weight] of sites) {
    const { file, line } = profile.sites[site], source = line ? `${file}:${line}` : file;
    if (file) lines.set(source, (lines.get(source) || 0) + weight);
  }
  return [...lines].sort((a, b) => b[1] - a[1]).slice(0, SOURCE_LINES)
    .map(([source, weight]) =>
      shortPath(source) + (lines.size > 1 ? ` · ${formatShare(weight, whole)}` : ""))
    .join("\n");
}

// What a frame's width is the weight of.
function widthTitle(frame, tree) {
  if (!tree.inverted || !frame.parent) return "Total";
  if (!tree.isBottomUp) return "Calls from here";
  return frame.depth === 1 ? "Self" : "Self via here";
}

function describeWeights(frame, { now, old }, tree) {
  const { slice } = tree, { event, titles } = slice;
  const weigh = (weight, side) =>
    `${formatWeight(weight, event)} · ${formatShare(weight, slice.whole(side))}`;
  const count = (side, { samples }) =>
    `${weigh(frame[side], side)} · ${formatCount(samples, "sample")}`;
  const change = (from, to) => `${formatDelta(from, to, event)} · ${formatChange(from, to)}`;
  return slice.compares ? [
    [titles.old, count("old", old)],
    [titles.now, count("now", now)],
    ["Change", change(frame.old, frame.now) +
      (frame.old !== frame.now && tree.isNoise(frame) ? " · within noise" : "")],
    ["Self change", old.self + now.self && change(old.self, now.self)],
  ] : [
    [widthTitle(frame, tree), count("now", now)],
    ["Self", now.self && weigh(now.self, "now")],
    ["Innermost", now.innermost && weigh(now.innermost, "now")],
  ];
}

function describeFrame(frame, tree) {
  const { label } = frame, details = tree.detailsOf(frame), whole = frame.now || frame.old;
  return {
    title: fullName(label),
    facts: [
      ...describeWeights(frame, details, tree),
      ["Object", label.object && `${label.object} · ${KIND_TITLES[label.kind]}`],
      ["No name", label.reason],
      ["Note", label.uncertain && "This name is the best of several candidates."],
      ["Note", label.kind === "truncated" && "The outermost callers of these stacks are missing."],
      ["Source", describeLines(details.lines, whole, tree.profile)],
      [label.kind === "inlined" ? "Inlined at" : "Called at",
        describeLines(details.callers, whole, tree.profile)],
    ],
  };
}

// Beside a point, and wholly on the screen.
function placeNear(box, x, y, gap) {
  const { clientWidth, clientHeight } = document.documentElement;
  const top = y + gap + box.offsetHeight < clientHeight ? y + gap : y - gap - box.offsetHeight;
  const left = Math.min(x + gap, clientWidth - box.offsetWidth - SCREEN_MARGIN);
  box.style.left = `${Math.max(SCREEN_MARGIN, left)}px`;
  box.style.top = `${Math.max(SCREEN_MARGIN, top)}px`;
}

class Tooltip {
  constructor(box) {
    this.box = box;
    this.subject = null;
  }

  // `describe` gives a title and facts, and is called only when the subject is a new one.
  show(subject, describe, x, y) {
    const { box } = this;
    box.hidden = false;
    if (subject !== this.subject) {
      const { title, facts } = describe();
      box.replaceChildren(element("strong", "", title), element("dl", "", ...facts
        .filter(([, text]) => text)
        .flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)])));
      this.subject = subject;
    }
    placeNear(box, x, y, POINTER_GAP);
  }

  hide() {
    this.box.hidden = true;
    this.subject = null;
  }
}
