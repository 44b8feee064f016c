// Where work is kept. The address has the problem. The rest stays in this browser: for each entry of
// the tab's history, which serves a reload and Back, and for each recent problem, whose link may be
// opened again.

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

/** Storage may be full, or turned off. @template T @param {() => T} use */
function ifPossible(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/** @returns {Work[]} the latest first */
const recent = () => ifPossible(() => JSON.parse(localStorage[KEY])) ?? [];
/** @returns {Work | undefined} */
const ofThisEntry = () => ifPossible(() => JSON.parse(sessionStorage[history.state]));

/** @param {string} problem */
export const workOn = (problem) => recent().find((x) => x.problem === problem) ?? blank(problem);

/** @returns {Work | undefined} */
export function restore() {
  const problem = new URLSearchParams(location.hash.slice(1)).get("problem");
  return ofThisEntry() ?? (problem === null ? recent()[0] : workOn(problem));
}

/** A reload that crosses a change of address comes back to the old one, so the address is no guide. */
export function reloaded() {
  const [{ type }] = /** @type {any[]} */ (performance.getEntriesByType("navigation"));
  return type === "reload" ? ifPossible(() => JSON.parse(sessionStorage[KEY])) : undefined;
}

/** @param {Work} work */
export const address = ({ problem }) =>
  new URL(`#${new URLSearchParams({ problem })}`, location.href).href;

/** @param {Work} work @param {boolean} isNew an entry of its own, so that Back leads to the last */
export function keep(work, isNew = false) {
  const entry = (!isNew && history.state) || `${KEY} ${Math.random()}`;
  // Only if need be: browsers ignore a page that changes its history too often.
  if (entry !== history.state || address(work) !== location.href) {
    ifPossible(() => history[isNew ? "pushState" : "replaceState"](entry, "", address(work)));
  }
  const replaced = [work.problem, ofThisEntry()?.problem];
  const kept = [work, ...recent().filter(({ problem }) => !replaced.includes(problem))];
  ifPossible(() => (sessionStorage[entry] = sessionStorage[KEY] = JSON.stringify(work)));
  ifPossible(() => (localStorage[KEY] = JSON.stringify(kept.slice(0, PROBLEMS_KEPT))));
}
