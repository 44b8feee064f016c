// Shows and hides what Python wrote. No result is computed here.

import { all, fitPicture, fitTables, hideCutText, numbers, showPicture, stepOf } from "./picture.js";

const [frame, zoom, working, back, next, place, verdict] = all(
  "#frame, #zoom, main, #back, #next, #place, #verdict",
);
const [slider, quiz] = /** @type {HTMLInputElement[]} */ (all("#slider, #quiz"));
const steps = all("main > ol > li");
const tabs = all("nav button");
const last = steps.length - 1;

let current = 0;
/** The steps whose results the quiz has given up. @type {Set<number>} */
let shown = new Set(history.state?.shown);
quiz.checked = history.state?.quiz ?? false;

// The working

/** In a quiz, which steps keep their results back. A summary waits for the lines before it. */
function hiddenSteps() {
  const needed = numbers(steps[current].dataset.needs);
  let isOpen = false;
  return steps.map((step, k) => {
    if (!quiz.checked || shown.has(k) || needed.includes(k)) return false;
    isOpen ||= step.querySelector(".answer") !== null;
    return isOpen;
  });
}

function show() {
  const hidden = hiddenSteps();
  steps.forEach((step, k) => {
    step.classList.toggle("later", k > current);
    step.classList.toggle("hidden", hidden[k]);
    step.classList.toggle("skipped", quiz.checked && k < current && !shown.has(k));
    step.ariaCurrent = k === current ? "step" : null;
  });
  const section = tabs.findLast((tab) => Number(tab.dataset.step) <= current);
  for (const tab of tabs) tab.ariaCurrent = tab === section ? "true" : null;
  // A button that is truly disabled would drop the focus.
  back.ariaDisabled = String(current === 0);
  next.ariaDisabled = String(current === last && !hidden[current]);
  next.textContent = hidden[current] ? "Show" : "Next →";
  slider.valueAsNumber = current;
  place.textContent = `${current} / ${last}`;
  showPicture(frame, Number(steps[current].dataset.picture), current, (k) => k <= current && !hidden[k]);
  showBoxes(hidden[current]);
  section?.scrollIntoView({ block: "nearest", inline: "nearest" });
  fit();
  history.replaceState({ quiz: quiz.checked, shown: [...shown] }, "", `#${current}`);
}

/** Brings the step into view, on a screen too small for the whole of the picture or a table. */
function fit() {
  fitTables(all("li:not(.later) .table"));
  steps[current].scrollIntoView({ block: "nearest" });
  fitPicture(frame, zoom, current);
}

/** @param {number} step */
function go(step) {
  current = Math.max(0, Math.min(last, step));
  shown = new Set([...shown].filter((k) => k < current)); // to go back is to be asked again
  show();
}

/** A leap, which the browser's Back undoes. @param {number} step */
function jump(step) {
  if (step === current) return;
  history.pushState(null, "");
  go(step);
}

function forward() {
  if (steps[current].matches(".hidden")) shown.add(current);
  else if (current < last) return go(current + 1);
  show();
}

// The quiz

/** Gives each hidden number of the current step a box to type in. @param {boolean} isAsking */
function showBoxes(isAsking) {
  if (document.activeElement?.matches(".answer input")) working.focus();
  for (const box of all(".answer input")) box.remove();
  for (const answer of all(".answer.correct")) answer.classList.remove("correct");
  verdict.textContent = "";
  for (const answer of isAsking ? all(".answer[data-low]", steps[current]) : []) {
    const box = document.createElement("input");
    const ariaLabel = answer.closest(".result") ? "The result" : "A number on the way";
    answer.append(Object.assign(box, { placeholder: "?", autocomplete: "off", ariaLabel }));
  }
}

/** @param {HTMLInputElement} box */
function judge(box) {
  const answer = /** @type {HTMLElement} */ (box.parentElement);
  const [top, bottom = 1] = box.value.replace(/[−–]/g, "-").replace(/,/g, ".").split("/");
  const typed = top.trim() ? Number(top) / Number(bottom) : NaN;
  if (!(Number(answer.dataset.low) <= typed && typed <= Number(answer.dataset.high))) {
    box.ariaInvalid = "true";
    box.select();
    verdict.textContent = isNaN(typed) ? "Type a number." : `Not ${box.value}. Try again, or Show.`;
    return;
  }
  const boxes = all("input", steps[current]);
  if (answer.closest(".result") || boxes.length === 1) forward();
  else (boxes[boxes.indexOf(box) + 1] ?? boxes[0]).focus();
  box.remove();
  answer.classList.add("correct");
  verdict.textContent = `✓ ${box.value} is right.`;
}

// The controls

/** @type {Record<string, () => void>} */
const keys = {
  ArrowRight: forward,
  PageDown: forward,
  " ": forward,
  Enter: forward,
  ArrowLeft: () => go(current - 1),
  PageUp: () => go(current - 1),
  Home: () => jump(0),
  End: () => jump(last),
  q: () => quiz.click(),
  z: () => zoom.click(),
};

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const target = /** @type {HTMLInputElement} */ (event.target);
  const isTyping = target.matches(".answer input") && target.value !== "";
  if (isTyping && key === "Enter") return judge(target);
  if (isTyping && !key.startsWith("Page")) return;
  if ([" ", "Enter"].includes(key) && target.matches("button, #quiz")) return;
  if (key.startsWith("Arrow") && target === frame) return;
  if (/^[-−\d.,]$/.test(key) && !target.matches(".answer input")) all(".answer input")[0]?.focus();
  if (!keys[key]) return;
  event.preventDefault();
  keys[key]();
});

// A control keeps the focus, and so the space bar, only if it was reached by the keyboard.
document.addEventListener("pointerup", () =>
  setTimeout(() => document.activeElement?.matches(".answer input") || working.focus()),
);
back.onclick = () => current > 0 && go(current - 1);
next.onclick = forward;
slider.oninput = () => go(slider.valueAsNumber);
quiz.onchange = () => {
  shown = new Set(Array(current).keys());
  show();
};
zoom.onclick = () => {
  zoom.ariaPressed = String(frame.classList.toggle("whole"));
  fit();
};
for (const tab of tabs) tab.onclick = () => jump(Number(tab.dataset.step));
steps.forEach((step, k) => {
  step.onclick = () => getSelection()?.type !== "Range" && jump(k); // not while copying a number
});
frame.onclick = (event) => jump(stepOf(/** @type {Element} */ (event.target)) ?? current);
frame.onscroll = () => hideCutText(frame);
onresize = fit;

const stepInAddress = () => Math.max(0, Math.min(last, parseInt(location.hash.slice(1)) || 0));
onhashchange = () => go(stepInAddress());

slider.max = String(last);
document.body.className = "stepping"; // without a script, the whole working is on show
current = stepInAddress();
show();
working.focus();
