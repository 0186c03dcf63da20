// Draws a Tree on a canvas the size of the window, and follows the mouse and the arrow keys.
// Only what is on screen and a pixel wide is visited, so the cost does not grow with the tree.
/* global abbreviations */
/* exported Graph */
"use strict";

const ROW = 19, MIN_WIDTH = 1, MIN_TEXT_WIDTH = 26, TEXT_INSET = 4, ZOOM_MS = 160;
const FONT = "12px system-ui, sans-serif";

class Graph {
  // `listener` has zoomed(), and pointed(node, x, y) with a null node for none.
  constructor(scroller, listener) {
    this.scroller = scroller;
    this.canvas = scroller.querySelector("canvas");
    this.context = this.canvas.getContext("2d");
    this.listener = listener;
    this.tree = this.palette = this.zoomed = this.cursor = this.animation = null;
    this.oldScale = 1; // of a diff's old weights, for colouring
    this.view = { x: 0, width: 1 };
    this.pending = false;

    this.canvas.addEventListener("mousemove", event =>
      this.point(this.nodeAt(event.offsetX, event.offsetY), event.clientX, event.clientY));
    this.canvas.addEventListener("mouseleave", () => this.point(null));
    this.canvas.addEventListener("click", event => {
      const node = this.nodeAt(event.offsetX, event.offsetY);
      if (node) this.zoom(node);
    });
    scroller.addEventListener("wheel", () => this.point(null), { passive: true });
    scroller.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(scroller);
  }

  // Keeps the zoom as far as the new tree has the same frames.
  show(tree) {
    const comparable = this.tree && this.tree.inverted === tree.inverted;
    this.tree = tree;
    this.point(null);
    if (!comparable) this.scroller.scrollTop = 0;
    this.zoom(comparable ? tree.counterpartOf(this.zoomed) : tree.root, false);
  }

  zoom(node, animate = !matchMedia("(prefers-reduced-motion)").matches) {
    this.zoomed = node;
    this.animation = animate ? { from: this.view, start: performance.now() } : null;
    this.canvas.parentNode.style.height = `${(node.lastDepth + 2) * ROW}px`;
    this.reveal(node);
    this.listener.zoomed();
    this.redraw();
  }

  reveal(node) {
    const { scroller } = this, top = node.depth * ROW;
    scroller.scrollTop =
      Math.max(Math.min(scroller.scrollTop, top - ROW), top + 2 * ROW - scroller.clientHeight);
  }

  point(node, x, y) {
    if (node !== this.cursor) this.redraw();
    this.cursor = node;
    this.canvas.style.cursor = node ? "pointer" : "";
    this.listener.pointed(node, x, y);
  }

  nodeAt(x, y) {
    const depth = Math.floor((y + this.scroller.scrollTop) / ROW);
    const place = this.view.x + this.view.width * x / this.canvas.clientWidth;
    let node = this.tree.root.width ? this.tree.root : null;
    while (node && node.depth < depth)
      node = this.tree.childrenOf(node).find(child => place < child.x + child.width);
    return node || null;
  }

  // The next node of the same row within the zoom, to the left (-1) or right (1).
  neighbourOf(start, direction) {
    const todo = [];
    for (let node = start; node.depth > this.zoomed.depth; node = node.parent) {
      const siblings = node.parent.children, index = siblings.indexOf(node);
      const beyond = direction > 0 ? siblings.slice(index + 1).reverse() : siblings.slice(0, index);
      for (const sibling of beyond) todo.push(sibling);
      while (todo.length) {
        const next = todo.pop();
        if (next.depth === start.depth) return next;
        if (next.lastDepth < start.depth) continue;
        const children = this.tree.childrenOf(next);
        for (const child of direction > 0 ? children.slice().reverse() : children) todo.push(child);
      }
    }
    return null;
  }

  below(node) {
    if (node.depth >= this.zoomed.depth) return this.tree.childrenOf(node)[0];
    let next = this.zoomed;
    while (next.depth > node.depth + 1) next = next.parent;
    return next;
  }

  move(key) {
    const from = this.cursor || this.zoomed;
    const node = key === "ArrowUp" ? from.parent : key === "ArrowDown" ? this.below(from) :
      this.neighbourOf(from, key === "ArrowRight" ? 1 : -1);
    this.select(node || from);
  }

  select(node) {
    this.reveal(node);
    const { left, top, width } = this.canvas.getBoundingClientRect(), { zoomed } = this;
    this.point(node, left + Math.max(0, width * (node.x - zoomed.x) / zoomed.width),
      top + (node.depth + 0.5) * ROW - this.scroller.scrollTop);
  }

  redraw() {
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame(() => {
      this.pending = false;
      this.draw();
    });
  }

  advanceAnimation() {
    const { animation, zoomed } = this;
    const elapsed = animation ? (performance.now() - animation.start) / ZOOM_MS : 1;
    const left = elapsed < 1 ? (1 - elapsed) ** 3 : 0, from = left ? animation.from : zoomed;
    this.view = {
      x: zoomed.x + (from.x - zoomed.x) * left,
      width: zoomed.width + (from.width - zoomed.width) * left,
    };
    if (left) this.redraw();
    else this.animation = null;
  }

  fitCanvas() {
    const { canvas } = this, height = this.scroller.clientHeight, width = canvas.clientWidth;
    const [pixelsWide, pixelsHigh] = [width, height].map(n => Math.round(n * devicePixelRatio));
    if (canvas.width !== pixelsWide || canvas.height !== pixelsHigh) {
      canvas.width = pixelsWide;
      canvas.height = pixelsHigh;
      canvas.style.height = `${height}px`;
    }
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.context.clearRect(0, 0, width, height);
    return { width, height, top: this.scroller.scrollTop, scale: width / this.view.width };
  }

  colourOf(node) {
    const { palette, tree } = this;
    if (tree.matches) return palette.of(tree.matches[node.label.id] ? "match" : "dimmed");
    return tree.profile.isDiff ? palette.ofChange(node.old * this.oldScale, node.now) :
      palette.ofLabel(node.label);
  }

  // On whole pixels, which are sharp and quick to fill. Null if it is off screen.
  boxOf(x, width, depth, screen) {
    const left = Math.max(0, Math.round((x - this.view.x) * screen.scale));
    const right = Math.min(screen.width, Math.round((x + width - this.view.x) * screen.scale));
    return right > left ? { x: left, y: depth * ROW - screen.top, width: right - left } : null;
  }

  fill(box, colour, alpha) {
    if (!box || box.y <= -ROW) return;
    const { context } = this;
    if (colour !== this.lastColour) context.fillStyle = this.lastColour = colour;
    if (alpha !== this.lastAlpha) context.globalAlpha = this.lastAlpha = alpha;
    context.fillRect(box.x, box.y, box.width > 3 ? box.width - 1 : box.width, ROW - 1);
  }

  // Frames too narrow to draw share one pale box, so that they do not look like their caller's
  // own weight. A search shows how much of them matches.
  drawNarrow(first, last, screen) {
    const { tree } = this, { x, depth } = first;
    const box = this.boxOf(x, last.x + last.width - x, depth, screen);
    if (!box) return;
    this.fill(box, tree.matches ? this.palette.of("dimmed") : this.colourOf(first), 0.45);
    const matched = tree.matches && tree.matchedWeight(tree.widths, first.start, last.end, depth);
    if (!matched) return;
    box.width = Math.min(box.width, Math.ceil(matched * screen.scale));
    this.fill(box, this.palette.of("match"), 0.7);
  }

  // Returns the boxes that have room for a name.
  drawBoxes(screen) {
    const todo = [this.tree.root], named = [];
    this.lastColour = this.lastAlpha = null;
    while (todo.length) {
      const node = todo.pop(), box = this.boxOf(node.x, node.width, node.depth, screen);
      if (!box) continue;
      this.fill(box, this.colourOf(node), node.depth < this.zoomed.depth ? 0.45 : 1);
      if (box.width >= MIN_TEXT_WIDTH && box.y > -ROW) named.push([node, box]);
      if (box.y + ROW >= screen.height) continue;
      const children = this.tree.childrenOf(node);
      for (const child of children) {
        if (child.width * screen.scale < MIN_WIDTH) {
          this.drawNarrow(child, children[children.length - 1], screen);
          break;
        }
        todo.push(child);
      }
    }
    this.context.globalAlpha = 1;
    return named;
  }

  // The fullest form of the name that fits; failing that, the start of the shortest.
  fittingName(label, room) {
    label.forms = label.forms || abbreviations(label.name)
      .map(text => ({ text, width: this.context.measureText(text).width }));
    const whole = label.forms.find(form => form.width <= room);
    if (whole) return whole.text;
    const { text, width } = label.forms[label.forms.length - 1], bare = text.replace(/^…/, "");
    const fitting = Math.floor(text.length * room / width) - 1;
    return fitting < 3 ? "" : `${bare.slice(0, fitting)}…`;
  }

  drawName({ label, depth }, box) {
    const { context, tree } = this, room = box.width - 2 * TEXT_INSET;
    const muted = depth < this.zoomed.depth || (label.kind === "thread" && !tree.profile.isDiff);
    const dimmed = tree.matches && !tree.matches[label.id];
    context.fillStyle = this.palette[dimmed ? "faint" : muted ? "text" : "frame-text"];
    context.fillText(this.fittingName(label, room), box.x + TEXT_INSET, box.y + ROW - 6, room + 2);
  }

  draw() {
    this.advanceAnimation();
    const { context, cursor } = this, screen = this.fitCanvas();
    if (!this.tree.root.width) return;
    context.font = FONT;
    for (const [node, box] of this.drawBoxes(screen)) this.drawName(node, box);
    const box = cursor && this.boxOf(cursor.x, cursor.width, cursor.depth, screen);
    if (box) {
      context.strokeStyle = this.palette.text;
      context.strokeRect(box.x + 0.5, box.y + 0.5, Math.max(1, box.width - 2), ROW - 2);
    }
  }
}
