// The picture in its frame. Each of its parts lists the steps that light it and that work it out.
// The stepping page and the workbench share this.

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
export const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));
/** @type {(list?: string) => number[]} */
export const numbers = (list) => list?.split(" ").map(Number) ?? [];

/**
 * @param {HTMLElement} frame @param {number} place of the picture to show
 * @param {number} current @param {(step: number) => boolean} isKnown
 */
export function showPicture(frame, place, current, isKnown) {
  all(":scope > svg", frame).forEach((svg, k) => svg.classList.toggle("away", k !== place));
  for (const part of all("svg:not(.away) [data-lit]", frame)) {
    part.classList.toggle("lit", numbers(part.dataset.lit).includes(current));
  }
  for (const part of all("svg:not(.away) [data-known]", frame)) {
    part.classList.toggle("unknown", !numbers(part.dataset.known).every(isKnown));
    part.classList.toggle("fresh", numbers(part.dataset.known).includes(current));
  }
}

/**
 * Brings a step into view, in a frame that is too small for the whole picture.
 * @param {HTMLElement} frame @param {HTMLElement} zoom @param {number} current
 */
export function fitPicture(frame, zoom, current) {
  const overflows = frame.scrollWidth > frame.clientWidth || frame.scrollHeight > frame.clientHeight;
  zoom.classList.toggle("needless", !overflows && zoom.ariaPressed === "false");

  // The step's subject comes last, so it wins where not all that is lit can be seen.
  const subject = all(`svg:not(.away) [data-subject~="${current}"]`, frame);
  const parts = [...all("svg:not(.away) .lit:not(.edge)", frame), ...subject];
  if (parts.length === 0) frame.scrollTo(0, (frame.scrollHeight - frame.clientHeight) / 2);
  for (const part of parts) {
    const [box, view] = [part.getBoundingClientRect(), frame.getBoundingClientRect()];
    /** @type {(start: number, end: number) => number} */
    const nearest = (start, end) => Math.min(start - 20, Math.max(end + 20, 0));
    frame.scrollBy(
      nearest(box.left - view.left, box.right - view.left - frame.clientWidth),
      nearest(box.top - view.top, box.bottom - view.top - frame.clientHeight),
    );
  }
  hideCutText(frame);
}

/** Half a number is another number: −0.3 would be read as 0.3. @param {HTMLElement} frame */
export function hideCutText(frame) {
  const { left } = frame.getBoundingClientRect();
  const [texts, right] = [all("svg:not(.away) .node text", frame), left + frame.clientWidth];
  const boxes = texts.map((text) => text.getBoundingClientRect());
  boxes.forEach((box, k) => texts[k].classList.toggle("cut", box.left < left || box.right > right));
}

/** A table that is too wide has its rows as paragraphs. @param {HTMLElement[]} tables */
export function fitTables(tables) {
  for (const table of tables) {
    table.classList.remove("stacked");
    table.classList.toggle("stacked", table.scrollWidth > table.clientWidth);
  }
}

/** The step that works out what was clicked, or else the first to use it. @param {Element} part */
export function stepOf(part) {
  const whole = /** @type {HTMLElement | null} */ (part.closest(".node, .edge"));
  if (!whole) return undefined;
  const known = /** @type {HTMLElement | null} */ (part.closest("[data-known]"));
  const found = numbers((known ?? all("[data-known]", whole)[0])?.dataset.known);
  return found.at(-1) ?? numbers(whole.dataset.subject ?? whole.dataset.lit)[0];
}
