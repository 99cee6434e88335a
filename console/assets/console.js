// What every page does: local times and days, copying, confirming, and sending a form only once.

import { follow } from "./live.js";

/** @param {ParentNode} root */
function showLocalTimes(root) {
  const today = new Date();
  for (const element of root.querySelectorAll("time")) {
    const at = new Date(element.dateTime);
    const year = at.getFullYear() === today.getFullYear() ? undefined : "numeric";
    element.textContent = at.toLocaleString([], { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
    element.title = at.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
  }
}

/**
 * Sends with each date how many minutes the reader's zone is ahead of UTC, at the start or the end of that day.
 * @param {FormDataEvent} event
 */
function addZoneOffsets({ target, formData }) {
  if (!(target instanceof HTMLFormElement)) return;
  for (const field of target.querySelectorAll("input")) {
    if (!field.dataset.day || !field.value) continue;
    const midnight = new Date(`${field.value}T00:00`);
    if (field.dataset.day === "end") midnight.setDate(midnight.getDate() + 1);
    formData.set(`${field.name}Offset`, String(-midnight.getTimezoneOffset()));
  }
}

/** @param {HTMLElement} button */
async function copy(button) {
  const text = button.closest("figure")?.querySelector("pre");
  if (!text) return;
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // A page on plain HTTP has no clipboard.
    getSelection()?.selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

/** @type {WeakMap<HTMLFormElement, number>} */
const sentAt = new WeakMap();

/** @param {SubmitEvent} event */
function checkSubmit(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || (event.submitter?.getAttribute("formmethod") ?? form.method) !== "post") return;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  const isDoubleClick = event.timeStamp - (sentAt.get(form) ?? -Infinity) < 600;
  if (isDoubleClick || (question && !confirm(question))) event.preventDefault();
  else sentAt.set(form, event.timeStamp);
}

document.addEventListener("submit", checkSubmit, { capture: true });
document.addEventListener("formdata", addZoneOffsets, { capture: true });
document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.matches("[data-copy]")) copy(target);
});
setTimeout(() => document.querySelector("[data-fades]")?.remove(), 5000);
// A page that shows a new secret is the reply to a form. Reloading it must not send the form again.
const address = document.querySelector("[data-address]")?.getAttribute("data-address");
if (address) history.replaceState(null, "", address);
showLocalTimes(document);
for (const element of document.querySelectorAll("[data-without-script]")) element.remove();
if (document.querySelector("[data-open-asks]")) follow(showLocalTimes);
