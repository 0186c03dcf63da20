// Draws a Tree on a canvas the size of the window, and follows the mouse and the arrow keys.
// Only what is on screen and a pixel wide is visited, so the cost does not grow with the tree.
/* global fitCanvas, fittingName */
/* exported Graph */
"use strict";

const ROW = 19, MIN_WIDTH = 1, SLIVER = 2, MIN_TEXT_WIDTH = 26, TEXT_INSET = 4, ZOOM_MS = 160;

// Boxes gathered by colour, since a change of colour costs more than a box.
class Layer {
  constructor(alpha) {
    this.alpha = alpha;
    this.boxes = new Map();
    this.runs = new Map(); // each row's last run of slivers
  }

  // Slivers come from right to left, and neighbours of one colour become one box.
  addSliver(box, colour) {
    const run = this.runs.get(box.y);
    if (run && run.colour === colour && run.box.x === box.x + box.width) {
      run.box.x = box.x;
      run.box.width += box.width;
    } else {
      this.runs.set(box.y, { box, colour });
      this.add(box, colour);
    }
  }

  add(box, colour) {
    if (box.y <= -ROW) return;
    const alike = this.boxes.get(colour);
    if (alike) alike.push(box);
    else this.boxes.set(colour, [box]);
  }

  paint(context) {
    context.globalAlpha = this.alpha;
    for (const [colour, boxes] of this.boxes) {
      context.fillStyle = colour;
      for (const { x, y, width } of boxes)
        context.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
    }
  }
}

class Graph {
  // `listener` has zoom(graph, frame), openMenu(frame, x, y), and pointed(graph, frame, x, y) with
  // a null frame for none. A graph of the class "upward" has its root at the bottom.
  constructor(scroller, listener) {
    this.upward = scroller.classList.contains("upward");
    this.scroller = scroller;
    this.canvas = scroller.querySelector("canvas");
    this.outline = scroller.querySelector(".outline");
    this.listener = listener;
    this.tree = this.palette = this.zoomed = this.cursor = this.animation = this.screen = null;
    this.view = { x: 0, width: 1 };
    this.pending = false;

    this.canvas.addEventListener("mousemove", event =>
      this.point(this.frameAt(event.offsetX, event.offsetY), event.clientX, event.clientY));
    this.canvas.addEventListener("mouseleave", () => this.point(null));
    this.canvas.addEventListener("click", event => {
      const frame = this.frameAt(event.offsetX, event.offsetY);
      if (frame) listener.zoom(this, frame);
    });
    this.canvas.addEventListener("contextmenu", event => {
      const frame = this.frameAt(event.offsetX, event.offsetY);
      if (!frame) return;
      event.preventDefault();
      listener.openMenu(frame, event.clientX, event.clientY);
    });
    scroller.addEventListener("wheel", () => this.point(null), { passive: true });
    scroller.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(scroller);
  }

  // Null hides the graph.
  show(tree) {
    if (this.tree && !(tree && tree.inverted === this.tree.inverted)) this.scrolled = 0;
    this.tree = tree;
    this.zoomed = null;
    this.scroller.hidden = !tree;
    this.point(null);
  }

  zoom(frame) {
    if (frame === this.zoomed) return;
    const animate = this.zoomed && !matchMedia("(prefers-reduced-motion)").matches;
    this.zoomed = frame;
    this.animation = animate ? { from: this.view, start: performance.now() } : null;
    this.canvas.parentNode.style.height = `${(frame.lastDepth + 2) * ROW}px`;
    this.reveal(frame);
    this.redraw();
  }

  // In pixels, away from the root.
  get scrolled() {
    return Math.abs(this.scroller.scrollTop);
  }

  set scrolled(distance) {
    this.scroller.scrollTop = Math.max(0, distance) * (this.upward ? -1 : 1);
  }

  // Keeps `rows` rows in sight on either side of the frame.
  reveal(frame, rows = 1) {
    const top = frame.depth * ROW, { clientHeight } = this.scroller;
    const margin = Math.min(rows * ROW, (clientHeight - ROW) / 2);
    this.scrolled =
      Math.max(Math.min(this.scrolled, top - margin), top + ROW + margin - clientHeight);
  }

  // The top of a row on the canvas.
  topOf(depth) {
    const distance = depth * ROW - this.scrolled;
    return this.upward ? this.scroller.clientHeight - ROW - distance : distance;
  }

  point(frame, x, y) {
    this.cursor = frame;
    this.placeOutline();
    this.canvas.style.cursor = frame ? "pointer" : "";
    this.listener.pointed(this, frame, x, y);
  }

  frameAt(x, y) {
    const distance = this.scrolled + (this.upward ? this.scroller.clientHeight - y : y);
    const place = this.view.x + this.view.width * x / this.canvas.clientWidth;
    let frame = this.tree.root.width ? this.tree.root : null;
    while (frame && frame.depth < Math.floor(distance / ROW))
      frame = this.tree.childrenOf(frame).find(child => place < child.x + child.width);
    return frame || null;
  }

  // The zoom at which a frame can be read: `start` if that will do, else a caller below it.
  zoomFor(frame, start) {
    const least = MIN_TEXT_WIDTH / this.canvas.clientWidth;
    return [start, ...frame.path().slice(start.depth)]
      .find(candidate => frame.width >= least * candidate.width);
  }

  // The next frame of the same row within the zoom, to the left (-1) or right (1).
  neighbourOf(start, direction) {
    const todo = [];
    for (let frame = start; frame.depth > this.zoomed.depth; frame = frame.parent) {
      const siblings = frame.parent.children, index = siblings.indexOf(frame);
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

  below(frame) {
    if (frame.depth >= this.zoomed.depth) return this.tree.childrenOf(frame)[0];
    let next = this.zoomed;
    while (next.depth > frame.depth + 1) next = next.parent;
    return next;
  }

  move(key) {
    const from = this.cursor || this.zoomed;
    const [inward, outward] = this.upward ? ["ArrowDown", "ArrowUp"] : ["ArrowUp", "ArrowDown"];
    const frame = key === inward ? from.parent : key === outward ? this.below(from) :
      this.neighbourOf(from, key === "ArrowRight" ? 1 : -1);
    this.select(frame || from);
  }

  // Points at a frame, with its tooltip.
  select(frame) {
    this.reveal(frame);
    const { left, top, width } = this.canvas.getBoundingClientRect(), { zoomed } = this;
    this.point(frame, left + Math.max(0, width * (frame.x - zoomed.x) / zoomed.width),
      top + this.topOf(frame.depth) + ROW / 2);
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

  colourOf(frame, shaded = true) {
    const { palette, tree } = this, { label, old, now } = frame;
    if (tree.matches) return palette.of(tree.matches.labels[label.id] ? "match" : "dimmed");
    if (tree.isNoise(frame)) return palette.of("same");
    if (tree.slice.compares) return palette.ofChange(old * tree.oldScale, now);
    return shaded ? palette.ofLabel(label) : palette.of(label.kind);
  }

  // On whole pixels, which are sharp and quick to fill. Null if it is off screen.
  boxOf(x, width, depth) {
    const { screen } = this, left = Math.max(0, Math.round((x - this.view.x) * screen.scale));
    const right = Math.min(screen.width, Math.round((x + width - this.view.x) * screen.scale));
    const y = screen.rootTop + depth * (this.upward ? -ROW : ROW);
    return right > left ? { x: left, y, width: right - left } : null;
  }

  // Frames too narrow to draw share one pale box, so that they do not look like their caller's
  // own weight. A search shows how much of them matches.
  addNarrow(frames, layer) {
    const { tree } = this, { x, depth, label } = frames[0], last = frames[frames.length - 1];
    const box = this.boxOf(x, last.x + last.width - x, depth);
    if (!box) return;
    if (!tree.matches) {
      const sum = side => frames.reduce((total, frame) => total + frame[side], 0);
      const from = tree.profile.isDiff ? frames.flatMap(frame => frame.from) : [];
      const together = { label, old: sum("old"), now: sum("now"), from, isNoise: null };
      layer.add(box, this.colourOf(together));
      return;
    }
    const matched = frames.reduce((sum, frame) => sum + tree.matchedWidth(frame), 0);
    const width = Math.min(box.width, Math.ceil(matched * this.screen.scale));
    layer.add({ ...box, width }, this.palette.of("match"));
    layer.add({ ...box, x: box.x + width, width: box.width - width }, this.palette.of("dimmed"));
  }

  // Returns the frames that have room for a name, with their boxes.
  drawBoxes() {
    const { screen } = this, todo = [this.tree.root], named = [];
    const solid = new Layer(1), pale = new Layer(0.45);
    while (todo.length) {
      const frame = todo.pop(), box = this.boxOf(frame.x, frame.width, frame.depth);
      if (!box) continue;
      if (box.width <= SLIVER) solid.addSliver(box, this.colourOf(frame, false));
      else (frame.depth < this.zoomed.depth ? pale : solid).add(box, this.colourOf(frame));
      if (box.width >= MIN_TEXT_WIDTH && box.y > -ROW) named.push([frame, box]);
      if (this.upward ? box.y <= 0 : box.y + ROW >= screen.height) continue;
      const children = this.tree.childrenOf(frame);
      let wide = 0;
      while (wide < children.length && children[wide].width * screen.scale >= MIN_WIDTH)
        todo.push(children[wide++]);
      if (wide < children.length) this.addNarrow(children.slice(wide), pale);
    }
    pale.paint(screen.context);
    solid.paint(screen.context);
    return named;
  }

  drawName({ label, depth }, box) {
    const { screen: { context }, tree } = this, room = box.width - 2 * TEXT_INSET;
    const muted = depth < this.zoomed.depth || (label.kind === "thread" && !tree.slice.compares);
    const dimmed = tree.matches && !tree.matches.labels[label.id];
    context.fillStyle = this.palette[dimmed ? "faint" : muted ? "text" : "frame-text"];
    context.fillText(fittingName(label, room), box.x + TEXT_INSET, box.y + ROW - 6, room + 2);
  }

  // The outline is an element of its own, so that the mouse can move without a new drawing.
  placeOutline() {
    const { cursor, outline } = this;
    const box = cursor && this.screen && this.boxOf(cursor.x, cursor.width, cursor.depth);
    outline.hidden = !box;
    if (!box) return;
    Object.assign(outline.style, {
      left: `${box.x}px`,
      [this.upward ? "bottom" : "top"]: `${cursor.depth * ROW + this.upward}px`,
      width: `${Math.max(box.width - 1, 3)}px`,
      height: `${ROW - 1}px`,
    });
  }

  draw() {
    if (!this.tree) return;
    this.advanceAnimation();
    const height = this.scroller.clientHeight, width = this.canvas.clientWidth;
    this.screen = {
      context: fitCanvas(this.canvas, height),
      width, height, rootTop: this.topOf(0), scale: width / this.view.width,
    };
    this.placeOutline();
    if (this.tree.root.width)
      for (const [frame, box] of this.drawBoxes()) this.drawName(frame, box);
  }
}
