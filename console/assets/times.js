// Times and days in the reader's zone.

/** @param {ParentNode} root */
export function showLocalTimes(root) {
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

document.addEventListener("formdata", addZoneOffsets, { capture: true });
