// What the page shows, as the text after "#" in its address: Back, a reload and a link all work
// through this. An address may have been edited, so what it names may not exist.
/* global formatCount, formatShare, formatMoment */
/* exported readView, writeView, Choices */
"use strict";

// Every value is a string, and "" is its default.
const VIEW_KEYS = [
  "event", // its name
  "thread", // "t" and its number in the profile, or "n" and a name that threads share
  "range", "window", // "from,to" in seconds: what is counted, and what the timeline spans
  "compare", // "1" to compare the range with the rest
  "view", // "up" for bottom-up, or "function"
  "function", "mark", // label ids: of the function view, and of the table's marked row
  "zoom", "callers", // label ids from the root, parted by dots: in the main and the callers' graph
  "match", // as "zoom", which it overrides in the graph to bring a match into view; "-" for all
  "search", "sort", "width", "colour",
  "table", "timeline", // "0" if it is hidden
];

const LISTED_THREADS = 500;

function readView() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(VIEW_KEYS.map(key => [key, parameters.get(key) || ""]));
}

// `replace` leaves no entry in the history.
function writeView(view, replace) {
  const parameters = new URLSearchParams(Object.entries(view).filter(([, value]) => value));
  const hash = parameters.toString().replace(/%2C/g, ",");
  if (hash !== location.hash.slice(1))
    history[replace ? "replaceState" : "pushState"](null, "", `#${hash}`);
}

// What the strings of a view stand for in a profile.
class Choices {
  constructor(profile, view) {
    const { labels, events, time } = profile;
    this.profile = profile;
    this.event = events.find(event => event.name === view.event) || events[0];
    this.timed = this.event.timed && time.count > 1;
    this.range = this.timed ? this.readRange(view.range) : null;
    this.window = this.readRange(view.window) || [0, time.count];
    this.compare = Boolean(view.compare && this.range);
    const labelOf = id => /^\d+$/.test(id) && id < profile.rootLabel.id ? labels[id] : null;
    this.marked = labelOf(view.mark);
    this.function = view.view === "function" ? labelOf(view.function) : null;
    this.bottomUp = view.view === "up";

    const names = ({ id, comm }) => view.thread === `t${id}` || view.thread === `n${comm}`;
    this.thread = profile.threads.some(names) ? view.thread : "";
    this.wantsThread = thread => !this.thread || names(thread);
  }

  // In steps. Null for all of the time.
  readRange(text) {
    const { step, count } = this.profile.time;
    const [from, to] = text.split(",")
      .map(seconds => Math.max(0, Math.min(count, Math.round(seconds * 1e9 / step))));
    return from < to && to - from < count ? [from, to] : null;
  }

  writeRange(range) {
    return range ? range.map(steps => formatMoment(steps, this.profile.time)).join(",") : "";
  }

  // The entries of the thread menu, heaviest first: each name that several threads share, and then
  // the threads themselves. The chosen one is always among them.
  threadOptions() {
    const { threads } = this.profile, { series, cells } = this.event;
    const weights = new Float64Array(threads.length), names = new Map();
    for (let i = 0; i < series.count; i++)
      for (let cell = series.first[i]; cell < series.first[i + 1]; cell++)
        weights[series.thread[i]] += cells.weight[cell];
    const whole = weights.reduce((sum, weight) => sum + weight, 0);
    for (const { id, comm } of threads) {
      const { weight, count } = names.get(comm) || { weight: 0, count: 0 };
      names.set(comm, { weight: weight + weights[id], count: count + (weights[id] > 0) });
    }
    const list = (entries, noun) => {
      const isChosen = entry => entry.value === this.thread;
      const all = entries.filter(entry => entry.listed || isChosen(entry))
        .sort((a, b) => b.weight - a.weight);
      const options = all.filter((entry, i) => i < LISTED_THREADS || isChosen(entry))
        .map(({ text, weight, value }) =>
          new Option(`${text} · ${formatShare(weight, whole)}`, value));
      const rest = new Option(`${formatCount(all.length - options.length, noun)} not listed`, "-");
      rest.disabled = true;
      return all.length > options.length ? [...options, rest] : options;
    };
    return [
      new Option("All threads", ""),
      ...list([...names].map(([comm, { weight, count }]) => ({
        value: `n${comm}`, text: `${comm} (${formatCount(count, "thread")})`, weight,
        listed: count > 1,
      })), "lighter name"),
      ...list(threads.map(({ id, comm, pid, tid }) => ({
        value: `t${id}`, text: `${comm} ${pid}/${tid}`, weight: weights[id],
        listed: weights[id] > 0,
      })), "lighter thread"),
    ];
  }
}
