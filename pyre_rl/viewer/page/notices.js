// The bar that shows a failure, and the one that shows a slow request.

import { element, fill } from "./dom.js";

const problem = document.querySelector("#problem");
const waiting = document.querySelector("#waiting");
const SLOW_MS = 1000;
const slow = new Set();

export const hasProblem = () => problem.hasChildNodes();

/** It stays until it is dismissed or replaced. Null clears it. */
export function report(error, retry) {
  const button = (text, work) => element("button", { onclick: reporting(work) }, text);
  fill(problem, error && [element("span", error.message), retry && button("Retry", retry), button("Dismiss", () => {})]);
}

/** Wraps an event handler: clears the last error, and shows any that `work` throws. */
export function reporting(work) {
  return async function attempt(...given) {
    report(null);
    try {
      await work(...given);
    } catch (error) {
      report(error, error.transient && (() => attempt(...given)));
    }
  };
}

function showWaiting() {
  const cancel = element("button", { onclick: () => slow.forEach((request) => request.abort()) }, "Cancel");
  fill(waiting, slow.size > 0 && [element("span", "Waiting for the server…"), cancel]);
}

/** Shows a request once it is slow, with a button that aborts it. Call the result when it is over. */
export function watchRequest(controller) {
  const timer = setTimeout(() => {
    slow.add(controller);
    showWaiting();
  }, SLOW_MS);
  return () => {
    clearTimeout(timer);
    if (slow.delete(controller)) showWaiting();
  };
}
