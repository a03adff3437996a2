// The server's JSON API. A refusal becomes an Error whose message is fit to show.

export const MAX_GIGABYTES = 16; // the server's limit, which a browser cannot read while it is sending
const RETRY_MS = 700;
const POLL_MS = 700;

export class Unreachable extends Error {
  message = "croptally does not answer. Is it still running?";
}

/** Whether the last request was answered. It sends "change". */
export const server = Object.assign(new EventTarget(), { answers: true });

function heard(answers) {
  if (answers === server.answers) return;
  server.answers = answers;
  server.dispatchEvent(new Event("change"));
}

function lost() {
  heard(false);
  throw new Unreachable();
}

function parse(status, text) {
  heard(true);
  if (status < 400) return JSON.parse(text || "null");
  const message = text.startsWith("{") ? JSON.parse(text).detail : `croptally failed (${status}).`;
  throw Object.assign(new Error(message), { status });
}

export const pause = (ms = RETRY_MS) => new Promise((resolve) => { setTimeout(resolve, ms); });

export async function call(method, path, body, signal) {
  const options = body ? { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) } : {};
  const response = await fetch(`/api${path}`, { method, signal, ...options }).catch(lost);
  return parse(response.status, await response.text().catch(lost));
}

/** Try until the server answers. Only for what is safe to send twice. */
export async function insist(attempt) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      await pause();
    }
  }
}

export const get = (path) => insist(() => call("GET", path));

/** Call `look` again and again until `signal` aborts. A failure is reported, and not repeated. */
export async function watch(signal, look, ms = POLL_MS) {
  let told = null;
  for (await pause(ms); !signal?.aborted; await pause(ms)) {
    try {
      await look();
      told = null;
    } catch (error) {
      if (error.message !== told && !signal?.aborted) reportError(error);
      told = error.message;
    }
  }
}

/** fetch cannot tell how far an upload is, so this uses XMLHttpRequest. */
export async function send(method, path, file, onProgress, signal) {
  signal.throwIfAborted();
  // The browser reports a file that it cannot read as it does a server that is gone.
  await file.slice(0, 1).arrayBuffer().catch(() => { throw new Error(`${file.name} cannot be read.`); });
  const sending = new XMLHttpRequest();
  sending.open(method, `/api${path}?name=${encodeURIComponent(file.name)}`);
  sending.upload.onprogress = (event) => onProgress(event.loaded);
  signal.onabort = () => sending.abort();
  await new Promise((resolve) => { sending.onloadend = resolve; sending.send(file); });
  signal.throwIfAborted();
  return sending.status ? parse(sending.status, sending.responseText) : lost();
}

/** Save a file that takes the server a while to make, or throw its refusal. */
export async function download(path, name) {
  const response = await fetch(`/api${path}`).catch(lost);
  if (!response.ok) parse(response.status, await response.text());
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
