// Sending a form: it is confirmed, and sent only once at a time. One that has fields goes in the background, so that a
// refusal, a lost sign-in or a lost connection costs nothing that was typed. Each form also works without this script.

import { fieldsIn, forgetDraft, isChanged } from "./drafts.js";
import { settleCard } from "./live.js";
import { showLocalTimes } from "./times.js";

/** @typedef {import("./drafts.js").Field} Field */

/** A person can stop a page from loading, and nothing tells the script of that. */
const LONGEST_LOAD_MS = 20_000;

/** @type {WeakSet<HTMLFormElement>} The forms that are being left to the browser. */
const leftToBrowser = new WeakSet();

/** @param {string} url @param {RequestInit} [init] */
export function post(url, init) {
  return fetch(url, { method: "POST", headers: { "x-graft-live": "1" }, redirect: "manual", ...init });
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} [submitter] */
export function bodyOf(form, submitter) {
  return new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
}

/** @param {Response} response */
export async function pageOf(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  showLocalTimes(page);
  return page;
}

/**
 * Sends the form in the background. It gives the address to go on to, or else shows what came back.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {Promise<string | undefined>}
 */
export async function send(form, submitter) {
  const body = bodyOf(form, submitter);
  clearProblem(form);
  setBusy(form, true);
  try {
    const response = await post(submitter?.getAttribute("formaction") ?? form.action, { body });
    if (response.headers.get("content-type")?.includes("json")) {
      const { next } = await response.json();
      // The form stays busy, so that a second press sends nothing while the next page loads.
      if (response.ok) return next;
      setBusy(form, false);
      showSignedOut(form, submitter, next);
    } else {
      const page = await pageOf(response);
      setBusy(form, false);
      showReply(form, response, page);
    }
  } catch {
    setBusy(form, false);
    showProblem(form, "Graft’s reply did not arrive, so this may or may not have been recorded. What you typed is still here.");
  }
  return undefined;
}

/**
 * Goes to the page that follows a form. A card in the list is only exchanged, so that the other cards stay as they are.
 * @param {HTMLFormElement} form
 * @param {string} next
 */
export async function goOn(form, next) {
  const url = new URL(next, location.href);
  const card = form.closest(".card");
  if (card && url.pathname.startsWith("/pending/")) {
    forgetDraft(card);
    if (document.getElementById("open") && (await showAnswered(card, url).catch(() => false))) return;
  }
  setTimeout(() => setBusy(form, false), LONGEST_LOAD_MS);
  if (url.hash && url.href.split("#")[0] === location.href.split("#")[0]) {
    // Going to another part of this page would not load it again.
    history.replaceState(null, "", url);
    location.reload();
  } else {
    location.assign(url);
  }
}

/** @param {Element} card @param {URL} url */
async function showAnswered(card, url) {
  const page = await pageOf(await fetch(url));
  const fresh = page.querySelector(".card");
  if (!(fresh instanceof HTMLElement)) return false;
  if (card.isConnected) settleCard(card, fresh);
  const notice = page.querySelector("[data-fades]");
  if (notice) {
    document.getElementById("toasts")?.prepend(notice);
    setTimeout(() => notice.remove(), 5000);
  }
  document.dispatchEvent(new Event("graft:changed"));
  return true;
}

/** @param {HTMLFormElement} form @param {boolean} isBusy */
export function setBusy(form, isBusy) {
  form.ariaBusy = isBusy ? "true" : null;
  form.querySelector("[data-waiting]")?.remove();
  if (!isBusy || !form.dataset.wait) return;
  const words = Object.assign(document.createElement("p"), { className: "hint", role: "status", textContent: form.dataset.wait });
  words.dataset.waiting = "";
  form.append(words);
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} submitter @param {string} signIn */
function showSignedOut(form, submitter, signIn) {
  if (form.action.endsWith("/answer")) {
    // The sign-in page carries a card's answer, and the drafts keep the other cards.
    leftToBrowser.add(form);
    form.requestSubmit(submitter);
    return;
  }
  const link = Object.assign(document.createElement("a"), { href: signIn, target: "_blank", textContent: "Sign in in another tab" });
  showProblem(form, "You are signed out, so nothing was recorded. ").append(link, ", then press again.");
}

/** @param {HTMLFormElement} form @param {Response} response @param {Document} page */
function showReply(form, response, page) {
  const problem = page.querySelector("main [role=alert]");
  // After a conflict, the server draws the form again for what is true now.
  const isRedrawn = response.status === 409 && !form.closest(".card") && page.querySelector("main [data-address]");
  if (page.querySelector(".shell") && (response.ok || isRedrawn)) {
    showPage(page, response.ok ? form : undefined);
    return;
  }
  redrawParts(form, page);
  const name = problem?.closest("[data-field]")?.getAttribute("data-field");
  showProblem(form, problem?.textContent ?? `Graft answered ${response.status}. Try again.`, name);
}

/**
 * Takes from `page` the parts of the form that depend on its other fields. What was typed into them stays.
 * @param {HTMLFormElement} form
 * @param {Document} page
 */
export function redrawParts(form, page) {
  for (const part of form.querySelectorAll("[data-redrawn]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === part.innerHTML) continue;
    const typed = fieldsIn(part).filter(isChanged);
    const focused = part.contains(document.activeElement) ? document.activeElement?.id : undefined;
    part.replaceChildren(...fresh.childNodes);
    carryOver(typed, part);
    if (focused) document.getElementById(focused)?.focus();
  }
}

/** Gives the fields in `root` the values of those that they replaced. @param {Field[]} typed @param {ParentNode} root */
function carryOver(typed, root) {
  for (const field of typed) {
    const isTick = field.type === "checkbox" || field.type === "radio";
    const isSame = (/** @type {Field} */ other) => other.name === field.name && (isTick ? other.value === field.value : other.id === field.id);
    const drawn = isTick || field.id ? fieldsIn(root).find(isSame) : undefined;
    if (drawn instanceof HTMLInputElement && field instanceof HTMLInputElement) drawn.checked = field.checked;
    if (drawn && !isTick) drawn.value = field.value;
  }
}

/**
 * Shows a page in place of this one. What was typed is carried over, except into the form that it came from.
 * @param {Document} page
 * @param {HTMLFormElement} [accepted]
 */
function showPage(page, accepted) {
  const typed = fieldsIn(document).filter((field) => field.form !== accepted && isChanged(field));
  const main = document.querySelector("main");
  main?.replaceChildren(...(page.querySelector("main")?.childNodes ?? []));
  carryOver(typed, document);
  document.title = page.title;
  const marked = main?.querySelector("[data-address]");
  history.replaceState(null, "", marked?.getAttribute("data-address") ?? location.href);
  const news = main?.querySelector("[tabindex][autofocus]") ?? marked;
  if (!(news instanceof HTMLElement)) return;
  news.tabIndex = -1;
  news.focus({ preventScroll: true });
  news.scrollIntoView({ block: "center" });
}

/** A card's Decline may have a form of its own, which is hidden. @param {HTMLFormElement} form */
function visiblePart(form) {
  return form.closest(".card") ?? form;
}

/** @param {HTMLFormElement} form */
function clearProblem(form) {
  const part = visiblePart(form);
  for (const marked of part.querySelectorAll("[aria-invalid]")) marked.removeAttribute("aria-invalid");
  for (const notice of part.querySelectorAll("[role=alert], footer [data-part] > *")) notice.remove();
}

/**
 * Says why at the input with this name, or else at the end of the form.
 * @param {HTMLFormElement} form
 * @param {string} words
 * @param {string | null} [name]
 */
function showProblem(form, words, name) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: words, tabIndex: -1 });
  const input = fieldsIn(form).find((field) => field.name === name);
  for (let fold = input?.closest("details"); fold; fold = fold.parentElement?.closest("details")) fold.open = true;
  const refused = input?.checkVisibility() ? input : undefined;
  refused?.setAttribute("aria-invalid", "true");
  (refused?.closest(".field, fieldset") ?? visiblePart(form).querySelector("footer") ?? form).append(notice);
  (refused ?? notice).focus({ preventScroll: true });
  notice.scrollIntoView({ block: "nearest" });
  return notice;
}

/** @param {SubmitEvent} event */
function postedForm({ target, submitter, defaultPrevented }) {
  const isPost = target instanceof HTMLFormElement && (submitter?.getAttribute("formmethod") ?? target.method) === "post";
  return isPost && !defaultPrevented ? target : undefined;
}

document.addEventListener(
  "submit",
  (event) => {
    const form = postedForm(event);
    const question = event.submitter?.dataset.confirm ?? form?.dataset.confirm;
    if (form && (form.ariaBusy || (question && !confirm(question)))) event.preventDefault();
  },
  { capture: true },
);

// This is on the window, so that a script with a form of its own comes first.
addEventListener("submit", async (event) => {
  const form = postedForm(event);
  if (!form) return;
  // The sign-in forms are the browser's, so that its password manager knows them.
  const hasFields = form.closest(".shell") && (form.closest(".card") || fieldsIn(form).length);
  if (leftToBrowser.delete(form) || !hasFields) {
    setBusy(form, true);
    setTimeout(() => setBusy(form, false), LONGEST_LOAD_MS);
    return;
  }
  event.preventDefault();
  const next = await send(form, event.submitter);
  if (next) goOn(form, next);
});

addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form")) setBusy(form, false);
});
