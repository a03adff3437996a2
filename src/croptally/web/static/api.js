// The server's JSON API. A refusal becomes an Error whose message is fit to show.

export const MAX_GIGABYTES = 16; // the server's limit, which a browser cannot read while it is sending
const UNREACHABLE = "croptally does not answer. Is it still running?";

function parse(status, text) {
  if (status < 400) return JSON.parse(text);
  throw new Error(text.startsWith("{") ? JSON.parse(text).detail : `croptally failed (${status}).`);
}

async function request(method, path, body) {
  const options = body ? { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) } : {};
  return fetch(`/api${path}`, { method, ...options }).catch(() => { throw new Error(UNREACHABLE); });
}

export async function call(method, path, body) {
  const response = await request(method, path, body);
  return parse(response.status, await response.text());
}

export const get = (path) => call("GET", path);

/** fetch cannot tell how far an upload is, so this uses XMLHttpRequest. Null if it is aborted. */
export function upload(file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    if (file.size > MAX_GIGABYTES * 1e9) throw new Error(`A video may have up to ${MAX_GIGABYTES} GB.`);
    const sending = new XMLHttpRequest();
    sending.open("POST", `/api/videos?name=${encodeURIComponent(file.name)}`);
    sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    sending.onload = () => resolve(sending);
    sending.onabort = () => resolve(null);
    sending.onerror = () => reject(new Error(UNREACHABLE));
    signal.onabort = () => sending.abort();
    if (signal.aborted) resolve(null);
    else sending.send(file);
  }).then((sent) => sent && parse(sent.status, sent.responseText).video);
}

/** Save a file that takes the server a while to make, or throw its refusal. */
export async function download(path, name) {
  const response = await request("GET", path);
  if (!response.ok) parse(response.status, await response.text());
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
