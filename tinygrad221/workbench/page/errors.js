// Puts each of Python's messages at the field that it begins by naming.

import { all, byId } from "./dom.js";

/** @param {string[]} messages */
export function showErrors(messages) {
  for (const note of all("#question .error")) note.textContent = "";
  for (const control of all("#question [aria-invalid]")) control.ariaInvalid = null;
  for (const message of messages) {
    const named = all("[data-where]").filter(({ dataset: { where } }) =>
      [":", ",", " "].some((end) => message.startsWith(where + end)),
    );
    const field = named.find((element) => element.matches(".field"));
    const note = field?.querySelector(".error") ?? byId("trouble");
    const place = `${named.at(-1)?.dataset.where}: `;
    note.textContent += `${message.startsWith(place) ? message.slice(place.length) : message}\n`;
    if (!field) continue;
    for (const control of named.length > 1 ? named.slice(-1) : all("input, select, textarea", field)) {
      control.ariaInvalid = "true";
      control.ariaDescribedByElements = [note];
    }
    field.closest("details")?.setAttribute("open", "");
  }
  if (byId("trouble").textContent) byId("trouble").scrollIntoView({ block: "nearest" });
}
