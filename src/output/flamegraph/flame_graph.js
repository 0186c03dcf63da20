// Draws a Tree on a canvas the size of the window, and follows the mouse and the arrow keys.
// Only what is on screen and a pixel wide is visited, so the cost does not grow with the tree.
/* global abbreviations */
/* exported Graph */
"use strict";

const ROW = 19, MIN_WIDTH = 1, SLIVER = 2, MIN_TEXT_WIDTH = 26, TEXT_INSET = 4, ZOOM_MS = 160;
const FONT = "12px system-ui, sans-serif";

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
  // `listener` has zoomed(), and pointed(node, x, y) with a null node for none.
  constructor(scroller, listener) {
    this.scroller = scroller;
    this.canvas = scroller.querySelector("canvas");
    this.outline = scroller.querySelector("#outline");
    this.context = this.canvas.getContext("2d");
    this.listener = listener;
    this.tree = this.palette = this.zoomed = this.cursor = this.animation = this.screen = null;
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
    this.cursor = node;
    this.placeOutline();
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

  colourOf({ label, old, now }, shaded = true) {
    const { palette, tree } = this;
    if (tree.matches) return palette.of(tree.matches[label.id] ? "match" : "dimmed");
    if (tree.profile.isDiff) return palette.ofChange(old * this.oldScale, now);
    return shaded ? palette.ofLabel(label) : palette.of(label.kind);
  }

  // On whole pixels, which are sharp and quick to fill. Null if it is off screen.
  boxOf(x, width, depth) {
    const { screen } = this, left = Math.max(0, Math.round((x - this.view.x) * screen.scale));
    const right = Math.min(screen.width, Math.round((x + width - this.view.x) * screen.scale));
    return right > left ? { x: left, y: depth * ROW - screen.top, width: right - left } : null;
  }

  // Frames too narrow to draw share one pale box, so that they do not look like their caller's
  // own weight. A search shows how much of them matches.
  addNarrow(nodes, layer) {
    const { tree } = this, { x, depth, start, label } = nodes[0], last = nodes[nodes.length - 1];
    const box = this.boxOf(x, last.x + last.width - x, depth);
    if (!box) return;
    if (!tree.matches) {
      const sum = side => nodes.reduce((total, node) => total + node[side], 0);
      layer.add(box, this.colourOf({ label, old: sum("old"), now: sum("now") }));
      return;
    }
    const matched = tree.matchedWeight(tree.widths, start, last.end, depth) * this.screen.scale;
    const width = Math.min(box.width, Math.ceil(matched));
    layer.add({ ...box, width }, this.palette.of("match"));
    layer.add({ ...box, x: box.x + width, width: box.width - width }, this.palette.of("dimmed"));
  }

  // Returns the nodes that have room for a name, with their boxes.
  drawBoxes() {
    const { screen } = this, todo = [this.tree.root], named = [];
    const solid = new Layer(1), pale = new Layer(0.45);
    while (todo.length) {
      const node = todo.pop(), box = this.boxOf(node.x, node.width, node.depth);
      if (!box) continue;
      if (box.width <= SLIVER) solid.addSliver(box, this.colourOf(node, false));
      else (node.depth < this.zoomed.depth ? pale : solid).add(box, this.colourOf(node));
      if (box.width >= MIN_TEXT_WIDTH && box.y > -ROW) named.push([node, box]);
      if (box.y + ROW >= screen.height) continue;
      const children = this.tree.childrenOf(node);
      let wide = 0;
      while (wide < children.length && children[wide].width * screen.scale >= MIN_WIDTH)
        todo.push(children[wide++]);
      if (wide < children.length) this.addNarrow(children.slice(wide), pale);
    }
    pale.paint(this.context);
    solid.paint(this.context);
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
    return fitting < 3 ? "" : bare.slice(0, fitting).replace(/(<…?>?)?$/, "…");
  }

  drawName({ label, depth }, box) {
    const { context, tree } = this, room = box.width - 2 * TEXT_INSET;
    const muted = depth < this.zoomed.depth || (label.kind === "thread" && !tree.profile.isDiff);
    const dimmed = tree.matches && !tree.matches[label.id];
    context.fillStyle = this.palette[dimmed ? "faint" : muted ? "text" : "frame-text"];
    context.fillText(this.fittingName(label, room), box.x + TEXT_INSET, box.y + ROW - 6, room + 2);
  }

  // The outline is an element of its own, so that the mouse can move without a new drawing.
  placeOutline() {
    const { cursor, outline } = this;
    const box = cursor && this.screen && this.boxOf(cursor.x, cursor.width, cursor.depth);
    outline.hidden = !box;
    if (!box) return;
    Object.assign(outline.style, {
      left: `${box.x}px`,
      top: `${cursor.depth * ROW}px`,
      width: `${box.width - 1}px`,
      height: `${ROW - 1}px`,
    });
  }

  draw() {
    this.advanceAnimation();
    this.screen = this.fitCanvas();
    this.placeOutline();
    if (!this.tree.root.width) return;
    this.context.font = FONT;
    for (const [node, box] of this.drawBoxes()) this.drawName(node, box);
  }
}
