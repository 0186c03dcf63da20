// Numbers, names, colours and elements. Names reach the document only as text nodes.
/* exported byId, element, fitCanvas, formatCount, formatWeight, formatShare, formatChange */
/* exported formatDelta, formatMoment, fullName, fittingName, Palette, FONT */
"use strict";

const FONT = "12px system-ui, sans-serif";

const byId = id => document.getElementById(id);

// Gives a canvas its height, and a pixel for each of the screen's. Returns its cleared context.
function fitCanvas(canvas, height) {
  const width = canvas.clientWidth, context = canvas.getContext("2d");
  const [pixelsWide, pixelsHigh] = [width, height].map(n => Math.round(n * devicePixelRatio));
  if (canvas.width !== pixelsWide || canvas.height !== pixelsHigh) {
    canvas.width = pixelsWide;
    canvas.height = pixelsHigh;
    canvas.style.height = `${height}px`;
  }
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = FONT;
  return context;
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function formatCount(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

function formatWeight(weight, event) {
  if (!weight) return "0";
  const units = event.isTime ? [" ns", " µs", " ms", " s"] : ["", " k", " M", " G", " T"];
  let unit = 0;
  for (; weight >= 999.5 && unit < units.length - 1; unit++) weight /= 1000;
  const digits = unit === 0 || weight >= 99.95 ? 0 : weight >= 9.995 ? 1 : 2;
  return weight.toFixed(digits) + units[unit];
}

function formatShare(part, whole) {
  return `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
}

function formatDelta(old, now, event) {
  return (now > old ? "+" : now < old ? "−" : "") + formatWeight(Math.abs(now - old), event);
}

function formatChange(old, now) {
  if (old === now) return "same";
  if (!old || !now) return old ? "gone" : "new";
  if (now >= 11 * old) return `×${Math.round(now / old)}`;
  return `${now > old ? "+" : "−"}${(100 * Math.abs(now - old) / old).toFixed(1)}%`;
}

// A number of steps from the start, in seconds, with as many digits as `precision` steps need.
function formatMoment(steps, time, precision = 1) {
  const digits = Math.max(0, Math.ceil(-Math.log10(precision * time.step / 1e9) - 1e-9));
  return (steps * time.step / 1e9).toFixed(digits);
}

function fullName(label) {
  return label.uncertain ? `${label.name} (uncertain)` : label.name;
}

// "int a.b.C.f(a.b.D)" and "La/b/C;::f" keep their class and method, and Go's "a.org/b.(*T).F" its
// package. Null for other names.
function dottedAbbreviations(name) {
  const java = name.match(/^(?:[^\s(]+ )?(?:[\w$]+\.)+([\w$/]+\.[\w$<>]+)(\(.*\))?$/) ||
    name.match(/^L(?:[\w$]+\/)*([\w$.]+;(?:::)?[\w$<>]+)(\(.*)?$/);
  if (java && (java[2] || name.includes(";") || /\.[A-Z][\w$]*\.[^.]+$/.test(name)))
    return [name, name.replace(/^[^\s(]+ |\(.*/g, ""), java[1].replace(/;(::)?/, ".")];
  const bare = name.match(/^[^\s(]+ ([\w$]+\.[\w$<>]+)\(.*\)$/) ||
    name.match(/^[\w.~/-]+\/([^\s/]+\.[^\s/]+)$/);
  return bare && [name, bare[1]];
}

// A name says most at its end, so the shorter forms of C++ and Rust drop the template arguments,
// and then the outer scopes.
function abbreviations(name) {
  const dotted = dottedAbbreviations(name);
  if (dotted) return dotted;
  let bare = "", depth = 0;
  for (const token of name.match(/operator ?(?:<=>|<<|>>|->|[<>])|->|[^]/g)) {
    if (token === "<" && !depth++) bare += "<…>";
    else if (token === ">" && depth) depth--;
    else if (!depth) bare += token;
  }
  if (depth) return [name];
  // A parameter's type has scopes of its own.
  const scopes = bare.replace(/\([^()]*\)[^():]*$/, "").split("::").length;
  const parts = bare.split("::");
  const inner = [3, 2, 1].filter(kept => kept < scopes)
    .map(kept => `…${parts.slice(scopes - kept).join("::")}`);
  return [name, bare, ...inner];
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = FONT;

// The forms of a label's name, longest first, with their widths. The shorter ones of an uncertain
// name end in a question mark.
function formsOf(label) {
  if (!label.forms) {
    const forms = abbreviations(label.name);
    label.forms = (label.uncertain ? [fullName(label), ...forms.map(form => `${form}?`)] : forms)
      .map(text => ({ text, width: ruler.measureText(text).width }));
  }
  return label.forms;
}

// The fullest form of the name that fits; failing that, the start of the shortest.
function fittingName(label, room) {
  const forms = formsOf(label), whole = forms.find(form => form.width <= room);
  if (whole) return whole.text;
  const { text, width } = forms[forms.length - 1], bare = text.replace(/^…/, "");
  const mark = label.uncertain ? "?" : "";
  const fitting = Math.floor(text.length * room / width) - 1 - mark.length;
  return fitting < 3 ? mark : bare.slice(0, fitting).replace(/(<…?>?)?$/, "…") + mark;
}

const SHADES = 5, CHANGE_STEPS = 10;

// The current theme's colours, from the style sheet.
class Palette {
  constructor() {
    this.style = getComputedStyle(document.documentElement);
    this.shades = new Map();
    this.changes = new Map();
    for (const name of ["page", "line", "hover", "text", "faint", "accent", "frame-text"])
      this[name] = this.style.getPropertyValue(`--${name}`).trim();
  }

  parts(name) {
    return this.style.getPropertyValue(`--${name}`).trim().split(" ").map(Number);
  }

  // Neighbours of one kind differ a little; the middle shade is the colour itself.
  of(name, shade = SHADES >> 1) {
    if (!this.shades.has(name)) {
      const [hue, saturation, lightness] = this.parts(name);
      this.shades.set(name, Array.from({ length: SHADES }, (_, i) => {
        const step = i - (SHADES >> 1);
        return `hsl(${hue + step}, ${saturation}%, ${lightness + step * 1.6}%)`;
      }));
    }
    return this.shades.get(name)[shade];
  }

  ofLabel(label) {
    if (label.shade === undefined) {
      let hash = 0;
      for (let i = 0; i < label.name.length; i++)
        hash = (hash * 31 + label.name.charCodeAt(i)) % 65521;
      label.shade = label.kind === "thread" ? SHADES >> 1 : hash % SHADES;
    }
    return this.of(label.kind, label.shade);
  }

  ofChange(old, now) {
    const step = Math.round(CHANGE_STEPS * (now - old) / Math.max(old, now)) || 0;
    if (!step) return this.of("same");
    if (!this.changes.has(step)) {
      const [hue, saturation, lightness] = this.parts(step > 0 ? "grown" : "shrunk");
      const [, plainSaturation, plainLightness] = this.parts("same");
      const mix = (from, to) => from + (to - from) * Math.abs(step) / CHANGE_STEPS;
      this.changes.set(step, `hsl(${hue}, ${mix(plainSaturation + 8, saturation)}%, ` +
        `${mix(plainLightness, lightness)}%)`);
    }
    return this.changes.get(step);
  }

  swatch(colour) {
    const swatch = element("span", "swatch");
    swatch.style.background = colour;
    return swatch;
  }
}
