// Tells a change from the chance of where samples fall: the test of output/diff/noise.h.
/* exported chanceOfChange, FALSE_ALARM_RATE */
"use strict";

const FALSE_ALARM_RATE = 0.01;

// By Stirling's series, which from 16 on is exact to nine digits.
function logFactorial(n) {
  if (n < 16) return n < 2 ? 0 : Math.log(n) + logFactorial(n - 1);
  return n * Math.log(n) - n + Math.log(2 * Math.PI * n) / 2 + 1 / (12 * n) - 1 / (360 * n ** 3);
}

// The chance of at least `hits` in `tries`. That is at or above the mean, so the terms shrink.
function upperTail(hits, tries, chance) {
  let term = Math.exp(logFactorial(tries) - logFactorial(hits) - logFactorial(tries - hits) +
    hits * Math.log(chance) + (tries - hits) * Math.log1p(-chance));
  let sum = 0;
  for (let k = hits; term > sum * 1e-12; k++) {
    sum += term;
    term *= (tries - k) / (k + 1) * chance / (1 - chance);
  }
  return sum;
}

// Each side is { samples, period }, with the weight of one sample.
function chanceOfChange(old, now) {
  const bias = old.period > 0 && now.period > 0 ? old.period / (old.period + now.period) : 0.5;
  const inNew = Math.min(Math.max(bias, 1e-12), 1 - 1e-12), tries = old.samples + now.samples;
  return Math.min(1, 2 * (now.samples >= tries * inNew ?
    upperTail(now.samples, tries, inNew) : upperTail(old.samples, tries, 1 - inNew)));
}
