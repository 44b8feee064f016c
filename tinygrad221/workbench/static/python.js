// Python in the browser, in a worker so that the page never waits for it.

/** @param {Worker} worker @param {AbortSignal} [signal] @returns {Promise<string>} */
function nextMessage(worker, signal) {
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = (event) =>
      reject(new Error(`Python failed in this browser: ${event.message ?? "a file is missing"}`));
    signal?.addEventListener("abort", () => reject(signal.reason));
  });
}

function start() {
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  return { worker, ready: nextMessage(worker) };
}

let python = start();

/**
 * One at a time, and only once it has `started`.
 * @param {string} request @param {AbortSignal} signal @returns {Promise<string>}
 */
export async function send(request, signal) {
  python.worker.postMessage(request);
  try {
    return await nextMessage(python.worker, signal);
  } catch (error) {
    python.worker.terminate(); // nothing gentler interrupts it, on a host that sets no headers
    python = start();
    throw error;
  }
}

export const started = () => python.ready;
