// Fetches what manifest.json lists: the models' files from this Space, and the libraries from a mirror of npm.

/** The bytes of each file and library, by name. Calls `onProgress(received, total)` as they arrive. */
export async function downloadAll(onProgress) {
  const manifest = await (await get("manifest.json")).json();
  const { mirrors, files: libraries } = manifest.libraries;
  const total = Object.values({ ...manifest.files, ...libraries }).reduce((sum, file) => sum + file.size, 0);
  let received = 0;

  async function download(name, request) {
    const chunks = [];
    const reader = (await request).body.getReader();
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      chunks.push(read.value);
      received += read.value.length;
      onProgress(received, total);
    }
    return [name, new Uint8Array(await new Blob(chunks).arrayBuffer())];
  }

  onProgress(received, total);
  const own = Object.entries(manifest.files).map(([name, file]) => download(name, get(file.path)));
  const others = Object.entries(libraries).map(([name, file]) => download(name, getLibrary(file, mirrors)));
  return Object.fromEntries(await Promise.all([...own, ...others]));
}

// By default the browser checks its cached copy with the server, as a graph fits only the weights published with it.
async function get(address, options = { cache: "no-cache" }) {
  const response = await fetch(address, options).catch(() => null);
  if (!response?.ok) throw new Error(`${address} could not be downloaded`);
  return response;
}

// A worker's `import` takes no hash, but `fetch` does.
async function getLibrary(library, mirrors) {
  const options = { integrity: library.integrity, referrerPolicy: "no-referrer" };
  for (const mirror of mirrors) {
    const response = await get(`${mirror}${library.package}/${library.path}`, options).catch(() => null);
    if (response) return response;
  }
  throw new Error(`${library.package} could not be downloaded, or is not the pinned copy`);
}
