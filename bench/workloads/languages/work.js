// Spends its time in generated code, in V8's builtins and in its runtime.
"use strict";

function leaf(n) {
  return JSON.stringify({ n: [n, n + 1] }).replace(/[0-4]+/g, (digits) => digits.length).length;
}
const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
const mid = (n) => [1, 2, 3].map((i) => leaf(n + i)).reduce((a, b) => a + b) + fibonacci(12);

for (const end = Date.now() + 3000; Date.now() < end; ) for (let n = 0; n < 100; n++) mid(n);
