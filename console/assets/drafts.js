// Keeps what was typed into an open card for as long as this tab lives, so that it outlasts a reload, a visit to the
// tool's source and a sign-in at the vendor. Secrets are never kept.

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Field */

/** @param {ParentNode} root @returns {Field[]} */
export function fieldsIn(root) {
  return /** @type {Field[]} */ ([...root.querySelectorAll("input:not([type=hidden], [type=file]), select, textarea")]);
}

/** @param {Field} field @returns {field is HTMLInputElement & { type: "checkbox" | "radio" }} */
function isTick(field) {
  return field.type === "checkbox" || field.type === "radio";
}

/** Whether the person has changed it since it was drawn. @param {Field} field */
export function isChanged(field) {
  if (field instanceof HTMLSelectElement) {
    return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  }
  return isTick(field) ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

/** @param {Field} field */
function keyOf(field) {
  return isTick(field) ? `${field.name}=${field.value}` : field.name;
}

/** @param {Element} card */
function keptFields(card) {
  const isSecret = (/** @type {Field} */ { name }) => name.startsWith("secrets.") && name !== "secrets.clientId";
  return fieldsIn(card).filter((field) => field.name && !isSecret(field) && !field.disabled);
}

/** A browser may forbid storage, and then nothing is kept. @template T @param {(storage: Storage) => T} use */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

/** @param {Element} card @returns {Record<string, string | boolean>} */
function draftOf(card) {
  return withStorage((storage) => JSON.parse(storage.getItem(card.id) ?? "{}")) ?? {};
}

/** @param {Element} card */
export function forgetDraft(card) {
  withStorage((storage) => storage.removeItem(card.id));
}

/** @param {Event} event */
function keep({ target }) {
  const card = target instanceof Element && target.closest(".card[data-state=open]");
  if (!card) return;
  const draft = draftOf(card);
  for (const field of keptFields(card)) {
    if (isChanged(field) || keyOf(field) in draft) draft[keyOf(field)] = isTick(field) ? field.checked : field.value;
  }
  withStorage((storage) => storage.setItem(card.id, JSON.stringify(draft)));
}

/** @param {Element} card */
function restore(card) {
  const draft = draftOf(card);
  const restored = keptFields(card).filter((field) => keyOf(field) in draft);
  for (const field of restored) {
    const value = draft[keyOf(field)];
    if (isTick(field)) field.checked = value === true;
    else field.value = String(value);
    if (isChanged(field)) field.closest("details")?.setAttribute("open", "");
  }
}

// These are on the window, so that they run after the listeners that tick other boxes.
addEventListener("input", keep);
addEventListener("change", keep);
for (const card of document.querySelectorAll(".card")) {
  if (card.matches("[data-state=open]")) restore(card);
  else forgetDraft(card);
}
