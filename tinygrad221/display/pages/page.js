// Shows and hides what Python wrote. No number is computed here.
"use strict";

/** @type {(selector: string) => any[]} */
const all = (selector) => [...document.querySelectorAll(selector)];
const [back, next, slider, place, quiz] = all("#back, #next, #slider, #place, #quiz");
const steps = all("main > ol > li");
const pictures = all("figure > svg");
const tabs = all("nav button");
const last = steps.length - 1;

let current = 0;
let asked = false; // for the current step's result

const isHidden = () => quiz.checked && !asked && steps[current].querySelector(".answer") !== null;

function show() {
  const hidden = isHidden();
  steps.forEach((step, k) => {
    step.classList.toggle("later", k > current);
    step.classList.toggle("hidden", k === current && hidden);
    step.ariaCurrent = k === current ? "step" : null;
  });
  const section = tabs.findLast((tab) => Number(tab.dataset.step) <= current);
  for (const tab of tabs) tab.ariaCurrent = tab === section ? "true" : null;
  back.disabled = current === 0;
  next.disabled = current === last && !hidden;
  next.textContent = hidden ? "Show" : "Next →";
  slider.value = current;
  place.value = `${current} / ${last}`;
  showPicture(pictures[steps[current].dataset.picture], hidden);
  section.scrollIntoView({ block: "nearest", inline: "nearest" });
  steps[current].scrollIntoView({ block: "nearest" });
}

/** @param {any} picture @param {boolean} hidden */
function showPicture(picture, hidden) {
  for (const other of pictures) other.classList.toggle("away", other !== picture);
  for (const part of picture.querySelectorAll("[data-lit]")) {
    part.classList.toggle("lit", part.dataset.lit.split(" ").includes(String(current)));
  }
  for (const part of picture.querySelectorAll("[data-known]")) {
    const from = Number(part.dataset.known);
    part.classList.toggle("unknown", from > current || (from === current && hidden));
    part.classList.toggle("fresh", from === current);
  }
  // On a small screen the picture is larger than its frame.
  const focus = picture.querySelector(".fresh:not(.edge)") ?? picture.querySelector(".lit");
  picture.classList.toggle("whole", !focus);
  if (!focus) return;
  const frame = picture.parentElement;
  const [part, view] = [focus.getBoundingClientRect(), frame.getBoundingClientRect()];
  frame.scrollBy(
    part.x + part.width / 2 - (view.x + view.width / 2),
    part.y + part.height / 2 - (view.y + view.height / 2),
  );
}

/** @param {number} step */
function go(step) {
  const target = Math.max(0, Math.min(last, step));
  if (target !== current) [current, asked] = [target, false];
  show();
}

function forward() {
  if (!isHidden()) return go(current + 1);
  asked = true;
  show();
}

/** @type {Record<string, () => void>} */
const keys = {
  ArrowRight: forward,
  " ": forward,
  ArrowLeft: () => go(current - 1),
  Home: () => go(0),
  End: () => go(last),
  q: () => quiz.click(),
  Q: () => quiz.click(),
};

document.addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  const pressesControl = event.key === " " && target.matches("button, #quiz");
  if (!keys[event.key] || pressesControl || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  keys[event.key]();
});
back.onclick = keys.ArrowLeft;
next.onclick = forward;
slider.oninput = () => go(slider.valueAsNumber);
quiz.onchange = () => {
  asked = false;
  show();
};
for (const tab of tabs) tab.onclick = () => go(Number(tab.dataset.step));
for (const answer of all(".answer")) {
  answer.onclick = () => answer.closest(".hidden") && forward();
}

slider.max = last;
document.body.classList.add("stepping"); // without a script, the whole working is on show
go(parseInt(location.hash.slice(1)) || 0); // step.html#20 opens at step 20
