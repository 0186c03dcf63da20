// Numbers, colours and elements. Names reach the document only as text nodes.
/* exported element, formatCount, formatWeight, formatShare, formatChange, formatDelta */
/* exported abbreviations, Palette */
"use strict";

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
  return `${now > old ? "+" : "−"}${(100 * Math.abs(now - old) / old).toFixed(1)}%`;
}

// A C++ or Rust name says most at its end, so its shorter forms drop the template arguments, and
// then the outer scopes.
function abbreviations(name) {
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

const SHADES = 5, CHANGE_STEPS = 10;

// The current theme's colours, from the style sheet.
class Palette {
  constructor() {
    this.style = getComputedStyle(document.documentElement);
    this.shades = new Map();
    this.changes = new Map();
    for (const name of ["text", "faint", "frame-text"])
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
