// What was dropped on the page, as footage: videos, and folders of frames as {name, frames}.

const VIDEO = /\.(3gp|avi|flv|h264|h265|hevc|m2ts|m4v|mjpeg|mjpg|mkv|mov|mp4|mpeg|mpg|mts|ogv|ts|webm|wmv)$/i;
const PHOTO = /\.(avif|bmp|heic|heif|jpeg|jpg|png|tif|tiff|webp)$/i;
const MAX_DEPTH = 6;

export const isVideo = (file) => VIDEO.test(file.name) && !file.name.startsWith(".");
const fileOf = (entry) => new Promise((resolve, reject) => { entry.file(resolve, reject); });

async function childrenOf(folder) {
  const [reader, children] = [folder.createReader(), []];
  for (;;) { // a browser gives a hundred at a time
    const more = await new Promise((resolve, reject) => { reader.readEntries(resolve, reject); });
    if (!more.length) return children.filter((child) => !child.name.startsWith("."));
    children.push(...more);
  }
}

async function search(entry, depth) {
  if (entry.isFile) return VIDEO.test(entry.name) ? [await fileOf(entry)] : [];
  if (depth > MAX_DEPTH) throw new Error(`${entry.fullPath} lies more than ${MAX_DEPTH} folders deep.`);
  const children = (await childrenOf(entry)).sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const inside = (await Promise.all(children.map((child) => search(child, depth + 1)))).flat();
  const photos = children.filter((child) => child.isFile && PHOTO.test(child.name));
  // Pictures beside videos are their thumbnails, or snapshots.
  if (inside.length || photos.length < 2) return inside;
  return [{ name: entry.name, frames: await Promise.all(photos.map(fileOf)) }];
}

/** Call it within the drop's event, after which the browser forgets what was dropped. */
export async function footageIn({ items }) {
  const dropped = [...items].filter((item) => item.kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = (await Promise.all(dropped.map(([entry, file]) => (entry?.isDirectory ? search(entry, 0) : [file])))).flat();
  if (dropped.length && !found.length) throw new Error(`${dropped[0][0].name} holds no video, and no frames.`);
  return found;
}
