// The workbench's controls. Each changes `work`, and Python says what follows from that: no
// formula, derivative or marking rule is here.

import { ask, hurry, Refusal } from "./asking.js";
import { all, byId, morph } from "./dom.js";
import { showErrors } from "./errors.js";
import { address, blank, keep, reloaded, restore, workOn } from "./keeping.js";
import * as sheet from "./sheet.js";

/** @import { Work } from "./keeping.js" */

let work = blank("");
let revision = 0; // of `work`, so that a reply about an earlier one is dropped
/** @type {Record<string, string>} the request that each part of the page now answers */
let showing = {};
let updating = Promise.resolve();

function refresh() {
  keep(work);
  sheet.show(work);
}

/** After a change that Python must see. */
function update() {
  const mine = ++revision;
  refresh();
  hurry();
  document.body.ariaBusy = "true";
  return (updating = updating.then(() => catchUp(() => mine === revision)));
}

/** @param {() => boolean} isLatest */
async function catchUp(isLatest) {
  /** @param {string} name @param {object} details @param {(result: any) => void} apply */
  async function renew(name, details, apply) {
    const request = JSON.stringify(details);
    if (!isLatest() || showing[name] === request) return;
    const result = await ask(name, details);
    if (!isLatest()) return;
    showing[name] = request;
    apply(result);
    refresh();
  }

  /** @type {string[]} */
  let errors = [];
  try {
    // The form comes first and is quick, so that a problem that is too slow can still be changed.
    await renew("edit", { problem: work.problem, edits: work.edits }, ({ problem, form }) => {
      Object.assign(work, { problem, edits: {} });
      showing.edit = JSON.stringify({ problem, edits: {} });
      morph(byId("form"), form);
      if (document.activeElement !== byId("file")) byId("file").value = problem;
    });
    const { problem, step, checked: answers } = work;
    await renew("sheet", { problem, step }, (result) => {
      sheet.setSheet(result);
      delete showing.marks;
    });
    if (Object.keys(answers).length) await renew("marks", { problem, answers }, sheet.setMarks);
  } catch (error) {
    errors = messages(error);
  }
  if (!isLatest()) return;
  showErrors(errors);
  // What belongs to another problem than the one now typed is dimmed, and cannot be used.
  const isStale = (/** @type {string} */ name) => JSON.parse(showing[name] ?? "{}").problem !== work.problem;
  byId("form").inert = isStale("edit");
  byId("lines").inert = byId("frame").inert = isStale("sheet");
  document.body.ariaBusy = null;
}

/** @param {any} error @returns {string[]} */
const messages = (error) => (error instanceof Refusal ? error.messages : [error.message]);

/** @param {Work} other @param {boolean} isNew */
function turnTo(other, isNew) {
  if (other.problem !== work.problem) {
    byId("form").replaceChildren();
    sheet.setSheet(sheet.NO_SHEET);
  }
  work = other;
  showing = {};
  keep(work, isNew);
  byId("file").value = work.problem;
  sheet.setMarks(sheet.UNMARKED);
  sheet.setCurrent(document.body);
  byId("sheet").scrollTop = byId("question").scrollTop = 0;
  return update();
}

/** For a request that is not about the work on show. @param {string} name @param {object} details */
function askNow(name, details) {
  hurry();
  return ask(name, details);
}

/** @param {unknown} error */
function complain(error) {
  showErrors(messages(error));
  document.body.ariaBusy = null;
}

// The question

byId("form").oninput = (/** @type {any} */ { target }) => {
  work.edits[target.name] = target.value;
  update();
};
byId("file").oninput = () => {
  Object.assign(work, { problem: byId("file").value, edits: {} });
  update();
};

const starts = byId("starts");
byId("new").onclick = () => {
  byId("start-error").textContent = "";
  starts.showModal();
  starts.querySelector("input").select();
};
byId("cancel").onclick = () => starts.close();
starts.onsubmit = (/** @type {any} */ event) => {
  event.preventDefault();
  const details = Object.fromEntries(new FormData(event.target));
  start(askNow(event.target.getAttribute("name"), details));
};
byId("upload").onchange = (/** @type {any} */ { target }) => {
  start(decoded(target.files[0]));
  target.value = ""; // or the same file could not be chosen twice
};

/** Python reads it, in any encoding that the command line would. @param {File} file */
async function decoded(file) {
  if (file.size > 2e6) throw new Error(`${file.name} is larger than the limit of 2,000,000 bytes.`);
  return askNow("file", { name: file.name, content: [...new Uint8Array(await file.arrayBuffer())] });
}

/** @param {Promise<string>} problem */
async function start(problem) {
  try {
    const chosen = workOn(await problem);
    starts.close();
    await turnTo(chosen, true);
    if (all("#sheet :focus, #question :focus").length === 0) all("#form input")[0]?.focus();
  } catch (error) {
    byId("start-error").textContent = messages(error).join("\n");
  }
}

byId("fresh").onclick = async () => {
  await updating;
  askNow("fresh", { problem: work.problem }).then((x) => turnTo(blank(x), true), complain);
};
byId("link").onclick = async () => {
  if (Object.keys(work.edits).length) await updating;
  try {
    await navigator.clipboard.writeText(address(work));
    byId("link").textContent = "Copied ✓";
  } catch {
    byId("link").textContent = "Copy this page’s address"; // a plain http host has no clipboard
  }
  setTimeout(() => (byId("link").textContent = "Copy link"), 4000);
};
byId("save").onclick = () => save("problem.toml", work.problem);
byId("save-page").onclick = () =>
  askNow("page", { problem: work.problem }).then((page) => save("steps.html", page), complain);

/** @param {string} download @param {string} text */
function save(download, text) {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { download, href }).click();
}

// The answers

const lines = byId("lines");
lines.oninput = (/** @type {any} */ { target }) => {
  work.answers[target.name] = target.value;
  refresh();
};
lines.addEventListener("focusin", (/** @type {any} */ { target }) => {
  sheet.setCurrent(target);
  sheet.show(work);
});
lines.onclick = (/** @type {any} */ { target }) => {
  sheet.setCurrent(target);
  if (target.matches(".ask > button")) {
    const { name } = target.parentElement.querySelector("input");
    work.shown[name] = !(work.shown[name] ?? work.all);
  }
  refresh();
};
lines.onkeydown = async (/** @type {any} */ event) => {
  const move = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[/** @type {string} */ (event.key)];
  const isForUs = event.target.matches(event.key === "Enter" ? "input" : ".ask *");
  if (!move || !isForUs || event.isComposing) return;
  event.preventDefault();
  const stops = sheet.stops();
  const next = stops[stops.findIndex((x) => x.closest("li").contains(event.target)) + move] ?? event.target;
  next.focus();
  if (event.key !== "Enter") return;
  const typed = next.value;
  await check();
  // Back to a mistake, unless the next answer is under way.
  if (document.activeElement === next && next.value === typed) sheet.goToFault([event.target]);
};

function check() {
  work.checked = { ...work.answers };
  return update();
}

byId("check").onclick = async () => {
  await check();
  sheet.goToFault(sheet.boxes());
  byId("status").textContent ||= "Type an answer in any box first.";
};
byId("all").onclick = () => {
  Object.assign(work, { all: !work.all, shown: {} });
  refresh();
};
byId("clear").onclick = () => turnTo({ ...blank(work.problem), edits: work.edits }, true);
byId("step").oninput = () => {
  if (!byId("step").value || !byId("step").validity.valid) return;
  work.step = byId("step").valueAsNumber;
  update();
};
byId("skip").onclick = () => sheet.stops()[0]?.focus();

// Back, a link pasted into this tab, and the first visit

/** @param {Work | undefined} kept */
async function open(kept) {
  document.body.ariaBusy = "true";
  const first = () => ask("example", { example: "two-two-one" }).then(blank);
  await turnTo(kept ?? (await first()), false);
}

byId("busy").textContent = "";
onpopstate = () => open(restore()).catch(complain);
open(reloaded() ?? restore()).catch(complain);
