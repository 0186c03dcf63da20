// tree.js SECONDS: grows, copies and walks trees, in code that the JIT compiles.
"use strict";

const grow = depth => ({ label: "n" + depth, children: depth ? [grow(depth - 1), grow(depth - 1)] : [] });
const weigh = node => node.children.reduce((sum, child) => sum + weigh(child), node.label.length);

let total = 0;
while (process.cpuUsage().user < 1e6 * Number(process.argv[2])) {
  total += weigh(grow(12)) + weigh(JSON.parse(JSON.stringify(grow(9))));
}
console.log(total);
