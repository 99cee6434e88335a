// Keeps a page current. A push carries only the count of open asks; the markup is then fetched again.
//
// An open card is never replaced, so what is typed into it stays. A new one goes below the others, and one that
// settles keeps its height, so no button moves.

import { hasCallOf, showTally, updateCalls } from "./calls.js";

/** @typedef {(root: ParentNode) => void} Prepare Readies fetched markup for the page. */

/** The server speaks every 15 s, so a longer silence is a dead connection. */
const SILENCE_MS = 40_000;
const LONGEST_RETRY_MS = 10_000;
const PAUSE_MS = 250;

/** Whether this page is on its way out, after which it must hold still. */
let leaving = false;

/**
 * Listens for pushes for as long as the page is open.
 * @param {Prepare} prepare
 */
export function follow(prepare) {
  const refresh = coalesced(() => refreshRegions(prepare));
  let retryMs = 250;
  let timer = 0;
  /** @type {WebSocket | undefined} */
  let socket;

  function connect() {
    drop();
    socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/live`);
    socket.onclose = retry;
    socket.onmessage = ({ data }) => {
      /** @type {{ openAsks: number, changed: boolean }} */
      const push = JSON.parse(data);
      retryMs = 250;
      wait(connect, SILENCE_MS);
      showOnline(true);
      showCount(push.openAsks);
      if (push.changed) refresh();
    };
    wait(connect, SILENCE_MS);
  }

  function drop() {
    if (!socket) return;
    socket.onclose = socket.onmessage = null;
    socket.close();
  }

  async function retry() {
    if (retryMs >= 1000) showOnline(false);
    wait(connect, retryMs);
    retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS);
    // A refused WebSocket does not say why.
    const response = await fetch("/live", { redirect: "manual" }).catch(() => undefined);
    if (response?.type === "opaqueredirect") showOnline(false, "You are signed out. Reload to sign in.");
  }

  /** @param {() => void} then @param {number} ms */
  function wait(then, ms) {
    clearTimeout(timer);
    timer = setTimeout(then, ms);
  }

  addEventListener("online", connect);
  document.addEventListener("graft:changed", refresh);
  addEventListener("pagehide", () => (leaving = true));
  addEventListener("pageshow", ({ persisted }) => {
    leaving = false;
    if (persisted) connect();
  });
  // A phone ends a hidden page's connections without telling it.
  document.addEventListener("visibilitychange", () => document.hidden || connect());
  connect();
}

/** @param {boolean} online @param {string} [words] */
function showOnline(online, words) {
  const notice = document.getElementById("offline");
  if (!notice) return;
  if (words || notice.hidden) notice.textContent = words ?? "Connection lost. Reconnecting…";
  notice.hidden = online;
}

/** @param {number} count */
function showCount(count) {
  document.title = (count ? `(${count}) ` : "") + document.title.replace(/^\(\d+\) /, "");
  for (const badge of document.querySelectorAll("[data-open-asks]")) badge.textContent = count ? String(count) : "";
}

/**
 * Runs `work` one at a time: calls made meanwhile become one more run, and a failed run is tried again.
 * @param {() => Promise<void>} work
 */
function coalesced(work) {
  let wanted = false;
  let running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      const failed = await work().then(() => false, () => true);
      wanted ||= failed;
      await new Promise((resolve) => setTimeout(resolve, failed ? LONGEST_RETRY_MS / 2 : PAUSE_MS));
    }
    running = false;
  };
}

/** @param {Prepare} prepare */
async function refreshRegions(prepare) {
  /** @type {Map<string, Document | undefined>} */
  const pages = new Map();
  /** @param {string} url */
  const load = async (url) => {
    if (!pages.has(url)) pages.set(url, await fetchPage(url, prepare));
    return pages.get(url);
  };
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = (await load(region.getAttribute("data-live") || location.href))?.getElementById(region.id);
    if (!fresh || leaving) continue;
    if (region.hasAttribute("data-cards")) await updateCards(region, fresh, load);
    else steadily(() => updateRegion(region, fresh));
  }
  document.dispatchEvent(new Event("graft:refreshed"));
}

/** @param {string} url @param {Prepare} prepare */
async function fetchPage(url, prepare) {
  const response = await fetch(url, { headers: { "x-graft-live": "1" }, redirect: "manual" });
  if (response.status >= 500) throw new Error(`${url} answered ${response.status}`);
  if (!response.ok) return undefined;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  prepare(page);
  return page;
}

/** @param {Element} region @param {Element} fresh */
function updateRegion(region, fresh) {
  const folds = fresh.querySelectorAll("details");
  region.querySelectorAll("details").forEach((fold, index) => folds[index]?.toggleAttribute("open", fold.open));
  if (region.innerHTML === fresh.innerHTML || isBeingFilledIn(region)) return;
  // An element that may be about to be pressed is not replaced until the pointer or the focus has left it.
  const held = region.querySelector(":is(a, button):hover, :focus-visible");
  const isStillThere = held && [...fresh.querySelectorAll(held.tagName)].some((other) => other.isEqualNode(held));
  waiting.set(region, fresh);
  if (isStillThere && region.querySelectorAll("a, button").length > 1) {
    const resume = () => setTimeout(() => waiting.get(region) === fresh && updateRegion(region, fresh));
    for (const event of ["pointerleave", "blur"]) held.addEventListener(event, resume, { once: true });
  } else {
    waiting.delete(region);
    region.replaceChildren(...fresh.childNodes);
  }
}

/** @type {WeakMap<Element, Element>} The newest markup of a region that had to hold still. */
const waiting = new WeakMap();

/** @param {Element} region */
function isBeingFilledIn(region) {
  return [...region.querySelectorAll("input, textarea")].some(
    (field) =>
      (field instanceof HTMLInputElement && field.checked !== field.defaultChecked) ||
      ((field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) &&
        !field.matches("[type=checkbox], [type=radio]") &&
        field.value !== field.defaultValue),
  );
}

/** @typedef {(url: string) => Promise<Document | undefined>} Load Fetches a page, once for each refresh. */

/** @param {Element} list @param {Element} fresh @param {Load} load */
async function updateCards(list, fresh, load) {
  /** @type {[Element, Element | null | undefined][]} */
  const shown = [];
  for (const card of list.querySelectorAll(".card")) shown.push([card, await newestForm(card, fresh, load)]);
  if (leaving) return;
  const openGroups = new Set(shown.map(([card, now]) => isOpen(now ?? card) && card.getAttribute("data-group")));
  const isNew = (/** @type {Element} */ card) =>
    !document.getElementById(card.id) && !(isOpen(card) && openGroups.has(card.getAttribute("data-group")));
  const arrived = [...fresh.querySelectorAll(".card")].filter(isNew).reverse();
  if (arrived.length) {
    steadily(() => {
      if (!shown.length) list.replaceChildren();
      else announce(arrived[0]);
      list.append(...arrived);
      arrived.forEach(showTally);
    });
  } else if (!shown.length) {
    updateRegion(list, fresh);
  }
  for (const [card, now] of shown) {
    if (now instanceof HTMLElement) steadily(() => updateCard(card, now));
  }
}

/** @param {Element} card */
function isOpen(card) {
  return card.getAttribute("data-state") === "open";
}

/**
 * The card as the server draws it now. It stays open for as long as any of the calls that it shows is open.
 * @param {Element} card
 * @param {Element} fresh
 * @param {Load} load
 */
async function newestForm(card, fresh, load) {
  /** @param {ParentNode | undefined} page */
  const stillOpenIn = (page) => {
    const found = page?.querySelector(`.card[data-state=open][data-group="${card.getAttribute("data-group")}"]`);
    return found && isOpen(card) && hasCallOf(card, found) ? found : undefined;
  };
  const listed = stillOpenIn(fresh);
  if (listed) return listed;
  const own = (await load(card.getAttribute("data-source") ?? ""))?.getElementById(card.id);
  const others = isOpen(card) && own?.querySelector("[data-still-open]")?.getAttribute("href");
  if (!others) return own;
  const page = await load(others);
  // If that call has been answered meanwhile, it says nothing of the rest, and the next push will.
  return page?.querySelector(".card[data-state=open]") ? (stillOpenIn(page) ?? own) : undefined;
}

/** @param {Element} card @param {HTMLElement} fresh */
function updateCard(card, fresh) {
  if (isOpen(card) && !isOpen(fresh)) {
    settleCard(card, fresh);
    return;
  }
  updateCalls(card, fresh);
  const parts = new Map([...card.querySelectorAll("[data-part]")].map((part) => [part.id, part]));
  for (const part of fresh.querySelectorAll("[data-part]")) {
    const shown = parts.get(part.id);
    if (shown && shown.innerHTML !== part.innerHTML) shown.replaceChildren(...part.childNodes);
  }
}

/**
 * Puts a settled card in the place of the one that is shown. The cards below it stay where they are.
 * @param {Element} card
 * @param {HTMLElement} fresh
 */
export function settleCard(card, fresh) {
  const hadFocus = card.contains(document.activeElement);
  if (card.nextElementSibling) fresh.style.height = `${card.getBoundingClientRect().height}px`;
  fresh.classList.add("just-settled");
  card.replaceWith(fresh);
  fresh.tabIndex = -1;
  if (hadFocus) fresh.focus({ preventScroll: true });
}

/** @param {Element} card */
function announce(card) {
  const link = document.getElementById("arrived");
  link?.setAttribute("href", `#${card.id}`);
  link?.removeAttribute("hidden");
  link?.addEventListener("click", () => link.setAttribute("hidden", ""), { once: true });
}

/**
 * Makes a change, then scrolls so that the control under the pointer is where it was.
 * @param {() => void} change
 */
function steadily(change) {
  const control = document.querySelector("main :is(a, button, summary, label, input, textarea):hover");
  const top = control?.getBoundingClientRect().top ?? 0;
  change();
  if (control?.isConnected) scrollBy(0, control.getBoundingClientRect().top - top);
}
