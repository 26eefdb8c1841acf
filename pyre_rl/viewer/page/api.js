// Requests to the server, and the one place where their failures are shown.

async function request(path, options) {
  const response = await fetch(`viewer/api/${path}`, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  const content = await response.json().catch(() => null);
  if (response.ok && content) return content;
  throw new Error(typeof content?.detail === "string" ? content.detail : `The server answered ${response.status}.`);
}

export function get(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== ""));
  return request(`${path}?${given}`);
}

export function post(path, body) {
  return request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

export function report(error) {
  document.querySelector("#problem").textContent = error?.message ?? "";
}

/** Wraps an event handler: clears the last error message, and shows any error that `work` throws. */
export function reporting(work) {
  return async (...given) => {
    report(null);
    try {
      await work(...given);
    } catch (error) {
      report(error);
    }
  };
}
