// The forms that take a credential: their live list of hosts, sending them without losing what was typed, and the
// popup for a sign-in at the vendor. Each also works without this script, in the same tab.

/** @typedef {{ next?: string, field?: string, message?: string }} Outcome */

const TYPING_PAUSE_MS = 150;
const POPUP_CHECK_MS = 400;

/** @type {WeakMap<HTMLFormElement, AbortController>} */
const previews = new WeakMap();

/** @param {HTMLFormElement} form @param {(name: string) => boolean} keep */
function fields(form, keep = () => true) {
  return new URLSearchParams([...new FormData(form)].filter(([name]) => keep(name)).map(([name, value]) => [name, String(value)]));
}

/** @param {string} url @param {RequestInit} [init] */
function post(url, init) {
  return fetch(url, { method: "POST", headers: { "x-graft-live": "1" }, redirect: "manual", ...init });
}

/**
 * The server reads the hosts, so the list shows what it will really make of them.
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
    const body = fields(form, (name) => !name.startsWith("secrets."));
    const response = await post("/connections/hosts", { body, signal: controller.signal });
    if (!response.ok) throw new Error(`the list of hosts answered ${response.status}`);
    list.replaceChildren(...new DOMParser().parseFromString(await response.text(), "text/html").body.childNodes);
  } catch {
    if (controller.signal.aborted) return;
    list.textContent = "The list of hosts could not be brought up to date.";
  }
  list.removeAttribute("aria-busy");
}

/** @param {HTMLFormElement} form */
async function send(form) {
  const scheme = form.elements.namedItem("scheme");
  const signsIn = scheme instanceof HTMLSelectElement ? scheme.value === "oauth_authorization_code" : "popup" in form.dataset;
  // Browsers allow a popup only during the click. If it is blocked, this tab opens the sign-in instead.
  const popup = signsIn && form.closest(".card") ? open("about:blank", "_blank", "popup,width=600,height=760") : null;
  // Without an opener, the vendor's page cannot navigate this one.
  if (popup) popup.opener = null;

  showProblem(form, {});
  form.setAttribute("aria-busy", "true");
  const outcome = await outcomeOf(form);
  // A form that is about to navigate away stays busy, so that a second press sends nothing.
  if (!outcome.next || popup) form.removeAttribute("aria-busy");
  if (!outcome.next) {
    popup?.close();
    showProblem(form, outcome);
  } else if (popup) {
    if (!popup.closed) popup.location.replace(`${outcome.next}?popup=true`);
    watch(popup, `${new URL(outcome.next).pathname}/closed`);
  } else {
    location.assign(outcome.next);
  }
}

/** @param {HTMLFormElement} form @returns {Promise<Outcome>} */
async function outcomeOf(form) {
  try {
    const response = await post(form.action, { body: fields(form) });
    if (response.type === "opaqueredirect") return { message: "You are signed out. Sign in in another tab, then try again." };
    return await response.json();
  } catch {
    return { message: "Graft did not answer as expected. Try again." };
  }
}

/** @param {HTMLFormElement} form @param {Outcome} outcome */
function showProblem(form, { field, message }) {
  for (const marked of form.querySelectorAll("[aria-invalid]")) marked.removeAttribute("aria-invalid");
  for (const notice of form.querySelectorAll("[role=alert], [data-part] > *")) notice.remove();
  if (!message) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: message });
  const input = form.elements.namedItem(field ?? "");
  if (input instanceof HTMLElement && input.closest(".field")) {
    input.closest("details")?.setAttribute("open", "");
    input.closest(".field")?.append(notice);
    input.setAttribute("aria-invalid", "true");
    input.focus();
  } else {
    (form.querySelector("footer") ?? form).append(notice);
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

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.matches("[data-popup], :has([data-connect])")) return;
  event.preventDefault();
  if (!form.hasAttribute("aria-busy")) send(form);
});

// Going back to a form restores what was typed, but not the list.
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.removeAttribute("aria-busy");
  for (const list of document.querySelectorAll("[data-hosts]")) {
    const form = list.closest("form");
    if (form) previewHosts(form, list);
  }
});

if (document.querySelector("[data-closes-window]")) close();
