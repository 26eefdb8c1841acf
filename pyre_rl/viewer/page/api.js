// Requests to the server. An error is `transient` if the same request may succeed later.

import { watchRequest } from "./notices.js";

export { report, reporting } from "./notices.js";

/** How long an answer may take. A model may think for minutes, and a large file takes a while to read. */
export const SECONDS = { step: 20, file: 120, policy: 600 };
let knownSetup;

const failure = (message, transient) => Object.assign(new Error(message), { transient });

async function exchange(path, options, seconds) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(failure(`The server did not answer in ${seconds} seconds.`, true)), 1000 * seconds);
  const over = watchRequest(controller);
  try {
    const response = await fetch(`viewer/api/${path}`, { ...options, signal: controller.signal });
    return { response, text: await response.text() };
  } catch (error) {
    if (error.transient) throw error;
    throw failure(controller.signal.aborted ? "The request was cancelled." : "The server does not answer.", true);
  } finally {
    clearTimeout(timer);
    over();
  }
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

async function request(path, options, seconds) {
  const { response, text } = await exchange(path, options, seconds);
  const setup = response.headers.get("X-Viewer-Setup");
  if (setup && setup !== (knownSetup ??= setup)) {
    // The server was restarted with another world or other policies, so nothing on this page holds.
    location.reload();
    return new Promise(() => {});
  }
  const content = parsed(text);
  if (response.ok && content) return content;
  const message = typeof content?.detail === "string" ? content.detail : `The server answered ${response.status}.`;
  throw failure(message, response.status === 429 || response.status >= 500);
}

export function get(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== ""));
  return request(`${path}?${given}`, {}, SECONDS.file);
}

export function post(path, body, seconds = SECONDS.step) {
  return request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }, seconds);
}
