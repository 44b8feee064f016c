// Where work is kept. The address has the problem. The rest stays in this browser: with the tab's
// history, for a reload or Back, and in its storage, for a link that is opened again.

/**
 * @typedef {object} Work
 * @property {string} problem the text of its file
 * @property {Record<string, string>} edits typed in the form, and not yet in the file
 * @property {Record<string, string>} answers by the name of each box
 * @property {Record<string, string>} checked the answers as they were last sent for marking
 * @property {Record<string, boolean>} shown lines that differ from `all`
 * @property {boolean} all whether lines show their working
 * @property {number} step
 */

const KEY = "tinygrad221";
const PROBLEMS_KEPT = 40;

/** @param {string} problem @returns {Work} */
export const blank = (problem) => ({
  problem, edits: {}, answers: {}, checked: {}, shown: {}, all: false, step: 1,
});

/** @returns {Work[]} the latest first */
function stored() {
  try {
    return JSON.parse(localStorage.getItem(KEY) ?? "[]");
  } catch {
    return []; // storage is turned off
  }
}

/** @param {string} problem @returns {Work} */
export const workOn = (problem) => stored().find((work) => work.problem === problem) ?? blank(problem);

/** @returns {Work | undefined} */
export function restore() {
  const problem = new URLSearchParams(location.hash.slice(1)).get("problem");
  return history.state ?? (problem === null ? stored()[0] : workOn(problem));
}

/** @param {Work} work */
export function address({ problem }) {
  return new URL(`#${new URLSearchParams({ problem })}`, location.href).href;
}

/** @param {Work} work @param {boolean} isNew a page of its own, so that Back leads to the last */
export function keep(work, isNew = false) {
  const replaced = [work.problem, !isNew && history.state?.problem];
  const others = stored().filter(({ problem }) => !replaced.includes(problem));
  for (const attempt of [
    () => history[isNew ? "pushState" : "replaceState"](work, "", address(work)),
    () => localStorage.setItem(KEY, JSON.stringify([work, ...others].slice(0, PROBLEMS_KEPT))),
  ]) {
    try {
      attempt();
    } catch {
      // It is full, or turned off. The other place may still take it.
    }
  }
}
