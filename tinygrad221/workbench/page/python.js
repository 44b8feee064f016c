// Python behind the local server. The static site has another file of this name.

/**
 * Hanging up is what stops the server's computation.
 * @param {string} request @param {AbortSignal} signal @returns {Promise<string>}
 */
export async function send(request, signal) {
  const response = await fetch("reply", { method: "POST", body: request, signal }).catch(() => {
    throw new Error("The server has ended. Run “tinygrad221 web” again: your work is kept.");
  });
  if (!response.ok) throw new Error(`${response.statusText}.`);
  return response.text();
}

export const started = async () => {};
