// What every page does: local times, copying, and following pushes.

import { follow } from "./live.js";
import { showLocalTimes } from "./times.js";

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

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.matches("[data-copy]")) copy(target);
});
setTimeout(() => document.querySelector("[data-fades]")?.remove(), 5000);
// A page that is the reply to a form names its own address, so that reloading it does not send the form again.
const address = document.querySelector("[data-address]")?.getAttribute("data-address");
if (address) history.replaceState(null, "", address);
showLocalTimes(document);
for (const element of document.querySelectorAll("[data-without-script]")) element.remove();
if (document.querySelector("[data-open-asks]")) follow(showLocalTimes);
