// The forms that take a credential: their live list of hosts, and the
// popup for a sign-in at the vendor. Each also works without this script, in the same tab.

import { bodyOf, goOn, pageOf, post, redrawParts, send, setBusy } from "./forms.js";

const TYPING_PAUSE_MS = 150;
const POPUP_CHECK_MS = 400;
const SIGN_IN_SCHEMES = ["oauth_authorization_code", "mcp_oauth"];

/** @type {WeakMap<HTMLFormElement, AbortController>} */
const previews = new WeakMap();

/**
 * The server reads the hosts, so the list shows what it will really make of them. The inputs for named keys follow too.
 * @param {HTMLFormElement} form
 * @param {Element} list
 */
async function previewHosts(form, list) {
  previews.get(form)?.abort();
  const controller = new AbortController();
  previews.set(form, controller);
  list.setAttribute("aria-busy", "true");
  await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
  try {
    const body = new URLSearchParams([...bodyOf(form)].filter(([name]) => !name.startsWith("secrets.")));
    const response = await post("/connections/hosts", { body, signal: controller.signal });
    if (!response.ok) throw new Error(`the list of hosts answered ${response.status}`);
    redrawParts(form, await pageOf(response));
  } catch {
    if (controller.signal.aborted) return;
    list.textContent = "The list of hosts could not be brought up to date.";
  }
  list.removeAttribute("aria-busy");
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} submitter */
async function signIn(form, submitter) {
  // Browsers allow a popup only during the click. If it is blocked, this tab opens the sign-in instead.
  const popup = open("about:blank", "_blank", "popup,width=600,height=760");
  // Without an opener, the vendor's page cannot navigate this one.
  if (popup) popup.opener = null;
  const next = await send(form, submitter);
  const url = new URL(next ?? "", location.href);
  if (popup && url.pathname.startsWith("/consent/")) {
    setBusy(form, false);
    if (!popup.closed) popup.location.replace(`${url}?popup=true`);
    watch(popup, `${url.pathname}/closed`);
  } else {
    popup?.close();
    if (next) goOn(form, next);
  }
}

/**
 * Tells the server when the popup is gone; the server knows whether the sign-in had ended, and the card hears by push.
 * A vendor's opener policy makes an open popup look closed, so this waits until the person is back on this page.
 * @param {Window} popup
 * @param {string} url
 */
function watch(popup, url) {
  const timer = setInterval(() => {
    if (!popup.closed || !document.hasFocus()) return;
    clearInterval(timer);
    post(url).catch(() => undefined);
  }, POPUP_CHECK_MS);
}

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && !target.closest(".secrets") ? target.closest(".setup")?.closest("form") : null;
  const list = form?.querySelector("[data-hosts]");
  if (form && list) previewHosts(form, list);
});

document.addEventListener("change", async ({ target }) => {
  if (!(target instanceof HTMLInputElement) || !target.dataset.fills) return;
  const text = document.getElementById(target.dataset.fills);
  const file = target.files?.[0];
  if (file && text instanceof HTMLTextAreaElement) text.value = await file.text();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.closest(".card") || event.defaultPrevented) return;
  const scheme = form.elements.namedItem("scheme");
  const signsIn = scheme instanceof HTMLSelectElement ? SIGN_IN_SCHEMES.includes(scheme.value) : "popup" in form.dataset;
  if (!signsIn || new FormData(form).get("connectionId")) return;
  event.preventDefault();
  signIn(form, event.submitter);
});

// Going back to a form restores what was typed, but not the list.
addEventListener("pageshow", () => {
  for (const list of document.querySelectorAll("[data-hosts]")) {
    const form = list.closest("form");
    if (form) previewHosts(form, list);
  }
});

if (document.querySelector("[data-closes-window]")) close();
