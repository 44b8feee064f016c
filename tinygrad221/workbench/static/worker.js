// Runs the package on Pyodide, with Viz.js as its Graphviz. Every file comes from this folder.

/** @param {string} name */
const here = (name) => new URL(name, import.meta.url).href;

async function start() {
  // Streaming would need the host to know the type of a .wasm file. Pyodide hides a failure here.
  WebAssembly.instantiateStreaming = async (response, imports) => {
    const bytes = (await response).arrayBuffer();
    const instance = bytes.then((code) => WebAssembly.instantiate(code, imports));
    instance.catch(reportError);
    return instance;
  };
  const [{ loadPyodide }, runtime, viz] = await Promise.all(
    ["pyodide.js", "pyodide.asm.js", "viz.js"].map((name) => import(here(name))),
  );
  const [pyodide, graphviz, archive] = await Promise.all([
    loadPyodide({ indexURL: here("."), packageBaseUrl: here("."), createPyodideModule: runtime.default }),
    viz.instance(),
    fetch(here("tinygrad221.zip")).then((response) => response.arrayBuffer()),
  ]);
  pyodide.unpackArchive(archive, "zip");
  const { Picture } = pyodide.pyimport("tinygrad221.display.pictures.rendering");
  Picture.to_svg = (/** @type {string} */ dot) => graphviz.renderString(dot, { format: "svg" });
  const { reply } = pyodide.pyimport("tinygrad221.workbench.replies");
  onmessage = ({ data }) => postMessage(reply(data));
  postMessage("ready");
}

start().catch(reportError);
