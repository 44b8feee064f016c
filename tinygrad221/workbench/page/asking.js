// Asks Python one thing at a time, says when that takes long, and lets it be stopped.

import { byId } from "./dom.js";
import { send, started } from "./python.js";

const NOTICE = 400; // milliseconds before a wait is shown
const PATIENCE = 2000; // and before one that is no longer wanted is cut short, which costs a restart

/** What Python could not use, with a message for each cause. */
export class Refusal extends Error {
  /** @param {string[]} messages */
  constructor(messages) {
    super(messages.join("\n"));
    this.messages = messages;
  }
}

/** @type {Promise<unknown>} */
let queue = Promise.resolve();
/** @type {{ controller: AbortController, since: number } | null} */
let running = null;

/** @param {string} name @param {object} details @returns {Promise<any>} */
export function ask(name, details) {
  const result = queue.then(() => run(JSON.stringify([name, details])));
  queue = result.catch(() => {});
  return result;
}

/** Whatever is running now is out of date. */
export function hurry() {
  if (!running) return;
  const { controller, since } = running;
  setTimeout(() => running?.controller === controller && stop(), since + PATIENCE - Date.now());
}

const stop = () => running?.controller.abort();
byId("stop").onclick = stop;
addEventListener("keydown", ({ key }) => key === "Escape" && !byId("stop").hidden && stop());

/** @param {string} request */
async function run(request) {
  await announced("Starting Python…", started());
  const { controller } = (running = { controller: new AbortController(), since: Date.now() });
  try {
    const reply = JSON.parse(await announced("Working…", send(request, controller.signal)));
    if (reply.errors) throw new Refusal(reply.errors);
    return reply.result;
  } catch (error) {
    if (controller.signal.aborted) throw new Refusal(["Stopped. Change the question, or press Check."]);
    throw error;
  } finally {
    running = null;
  }
}

/** @template T @param {string} words @param {Promise<T>} waiting */
async function announced(words, waiting) {
  const timer = setTimeout(() => {
    byId("busy").textContent = words;
    byId("stop").hidden = !running;
  }, NOTICE);
  try {
    return await waiting;
  } finally {
    clearTimeout(timer);
    byId("busy").textContent = "";
    byId("stop").hidden = true;
  }
}
