// Shows and hides the lines, the marks and the picture's numbers, all of which Python wrote.

import { all, byId, morph } from "./dom.js";
import { fitPicture, fitTables, hideCutText, showPicture, stepOf } from "./picture.js";

/** @import { Work } from "./keeping.js" */
/**
 * @typedef {object} Marks
 * @property {Record<string, string>} verdicts by the name of each box
 * @property {Record<string, string>} errors of the boxes that could not be read
 * @property {string} score
 * @property {string} report HTML, which is `about` one box above all
 * @property {string} about
 */

/** @type {Marks} */
export const UNMARKED = { verdicts: {}, errors: {}, score: "", report: "", about: "" };
export const NO_SHEET = { title: "", task: "", step: 1, steps: 1, pictures: "", lines: "" };
const NAME = document.title;
const [report, frame, zoom] = ["report", "frame", "zoom"].map(byId);
const items = () => all("#lines > li");
export const boxes = () => all("#lines input");
/** For the arrow keys: each line's box, or its button if the working has taken the box's place. */
export const stops = () =>
  all(".line").map((line) => line.querySelector(line.matches(".shown:not(.answered)") ? "button" : "input"));

let marks = UNMARKED;
let current = -1; // the line that the picture lights

/** @param {typeof NO_SHEET} sheet */
export function setSheet(sheet) {
  document.title = byId("title").textContent = sheet.title || NAME;
  byId("task").textContent = sheet.task;
  byId("steps").hidden = sheet.steps === 1;
  byId("step").max = byId("last").textContent = sheet.steps;
  byId("step").value = sheet.step;
  frame.innerHTML = sheet.pictures;
  morph(byId("lines"), sheet.lines);
  setMarks(UNMARKED);
}

/** @param {Marks} latest */
export function setMarks(latest) {
  marks = latest;
  report.innerHTML = marks.report;
}

/** @param {Element} target */
export function setCurrent(target) {
  current = items().findIndex((item) => item.contains(target));
}

/** @param {Work} work */
export function show(work) {
  const lines = items();
  const known = lines.map((item, k) => {
    item.ariaCurrent = k === current ? "step" : null;
    const box = item.querySelector("input");
    return box ? showLine(item, box, work) : work.all;
  });
  byId("sheet").classList.toggle("all", work.all);
  byId("all").textContent = work.all ? "Hide all" : "Show all";
  const about = boxes().find((box) => box.name === marks.about);
  (about?.closest(".ask") ?? byId("opening")).after(report);
  report.hidden = !marks.report;
  byId("status").textContent = marks.score;
  showPicture(frame, Number(lines[current]?.dataset.picture ?? 0), current, (k) => known[k]);
  requestAnimationFrame(fit);
}

/**
 * @param {any} item @param {HTMLInputElement} box @param {Work} work
 * @returns {boolean} whether its result is no secret
 */
function showLine(item, box, work) {
  const typed = work.answers[box.name] ?? "";
  const isChecked = typed === work.checked[box.name];
  const verdict = (isChecked && marks.verdicts[box.name]) || "";
  const error = (isChecked && marks.errors[box.name]) || "";
  const isShown = work.shown[box.name] ?? work.all;
  if (box.value !== typed) box.value = typed;
  box.ariaInvalid = error || verdict === "wrong" ? "true" : null;
  box.ariaDescribedByElements = all("output, .error", item);
  item.dataset.verdict = item.querySelector("output").textContent = verdict;
  item.querySelector(".error").textContent = error;
  item.classList.toggle("shown", isShown);
  item.classList.toggle("answered", typed !== "");
  Object.assign(item.querySelector("button"), {
    textContent: isShown ? "Hide" : "Show",
    ariaExpanded: String(isShown),
  });
  return isShown || verdict === "right" || verdict === "rounding";
}

function fit() {
  fitPicture(frame, zoom, current);
  fitTables(all("#lines .table"));
}

new ResizeObserver(fit).observe(frame);
byId("lines").addEventListener("toggle", fit, true);
frame.onscroll = () => hideCutText(frame);
zoom.onclick = () => {
  zoom.ariaPressed = String(frame.classList.toggle("whole"));
  fit();
};
frame.onclick = (/** @type {any} */ { target }) => {
  const line = items()[stepOf(target) ?? -1];
  stops().find((stop) => line?.contains(stop))?.focus();
};

/** Go to the first mistake among some boxes, and its explanation. @param {any[]} among */
export function goToFault(among) {
  const box = among.find((candidate) => candidate.ariaInvalid);
  if (box?.name === marks.about) report.scrollIntoView({ block: "nearest" });
  box?.scrollIntoView({ block: "nearest" });
  box?.focus();
}
