// Calls to the server, and what the browser remembers between visits.

const memory = new Map(); // For a browser whose storage is full or switched off.

export const kept = {
  get(name) {
    try {
      return memory.get(name) ?? localStorage.getItem(location.pathname + name) ?? "";
    } catch {
      return "";
    }
  },
  set(name, value) {
    memory.set(name, value);
    try {
      localStorage.removeItem(location.pathname + name);
      if (value) localStorage.setItem(location.pathname + name, value);
    } catch {}
  },
};

/** A failed call. Its `status` is 0 if the server was not reached. */
export class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const unreachable = () => new Refused("The server cannot be reached. Nothing is lost; try again.", 0);

async function call(path, options) {
  const headers = { Authorization: `Bearer ${kept.get("token")}` };
  const response = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
    throw unreachable();
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("locked"));
  const body = await response.json().catch(() => null);
  throw new Refused(body?.error?.message ?? `The server failed (${response.status}).`, response.status);
}

const json = (response) => response.json().catch(() => Promise.reject(unreachable()));

export const get = (path, query = {}, signal) => call(`${path}?${new URLSearchParams(query)}`, { signal }).then(json);

export const post = (path, body = {}) => call(path, { method: "POST", body: JSON.stringify(body) }).then(json);

/** Save a file. Returns what the server says could not be placed in it. */
export async function download(path, query = {}) {
  const response = await call(`${path}?${new URLSearchParams(query)}`);
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return decodeURIComponent(response.headers.get("Unplaced") ?? "");
}
