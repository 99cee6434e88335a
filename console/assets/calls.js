// The ticks of an open run card. The calls on a card change only when the person takes new ones in, so an answer
// never covers a call that they were not shown.

/** @type {WeakMap<Element, Element>} The newest markup of a card for which more calls have come. */
const newest = new WeakMap();

/**
 * The field of each call. A card with one call has a hidden field in place of a tick.
 * @param {Element} card
 * @returns {HTMLInputElement[]}
 */
function ticksOf(card) {
  return [...card.querySelectorAll("input")].filter((input) => input.name === "also");
}

/**
 * Whether `fresh` still has any of the calls that `card` shows. A card of another kind has no calls to lose.
 * @param {Element} card
 * @param {Element} fresh
 */
export function hasCallOf(card, fresh) {
  const shown = new Set(ticksOf(card).map((tick) => tick.value));
  return !shown.size || ticksOf(fresh).some((tick) => shown.has(tick.value));
}

/**
 * Strikes out the calls that are no longer open, and offers those that have come. No button moves.
 * @param {Element} card
 * @param {Element} fresh
 */
export function updateCalls(card, fresh) {
  const offer = card.querySelector("[data-take-in]");
  if (!offer) return;
  const open = new Set(ticksOf(fresh).map((tick) => tick.value));
  for (const tick of ticksOf(card)) {
    if (open.delete(tick.value)) continue;
    tick.checked = false;
    tick.disabled = true;
  }
  newest.set(card, fresh);
  const words = open.size === 1 ? "1 more call has come. Show it" : `${open.size} more calls have come. Show them`;
  if (offer.textContent !== words) offer.textContent = words;
  offer.toggleAttribute("hidden", !open.size);
  updateSwitch(card, fresh);
  showTally(card);
}

/** Follows a switch that was moved elsewhere. @param {Element} card @param {Element} fresh */
function updateSwitch(card, fresh) {
  const drawn = card.querySelector("[name=switchWasOn]");
  const stored = fresh.querySelector("[name=switchWasOn]")?.getAttribute("value");
  const control = card.querySelector("[name=askEveryTime]");
  if (!drawn || !stored || drawn.getAttribute("value") === stored || !(control instanceof HTMLInputElement)) return;
  drawn.setAttribute("value", stored);
  control.checked = stored === "true";
}

/** Puts the newest calls on the card. Its foot stays, and with it the note and the limits. @param {Element} card */
function takeIn(card) {
  const fresh = newest.get(card);
  if (!fresh) return;
  newest.delete(card);
  const wasTicked = new Map(ticksOf(card).map((tick) => [tick.value, tick.type === "hidden" || tick.checked]));
  for (const selector of [".content", "[data-times]"]) {
    const part = fresh.querySelector(selector);
    if (part) card.querySelector(selector)?.replaceWith(part.cloneNode(true));
  }
  const ticks = ticksOf(card);
  for (const tick of ticks) tick.checked = wasTicked.get(tick.value) ?? true;
  const arrived = ticks.filter((tick) => !wasTicked.has(tick.value));
  for (const tick of arrived) tick.closest("tbody")?.classList.add("arrived");
  card.querySelector("[data-take-in]")?.setAttribute("hidden", "");
  showTally(card);
  arrived[0]?.focus({ preventScroll: true });
  arrived[0]?.scrollIntoView({ block: "center" });
}

/** @param {Element} card */
export function showTally(card) {
  const tally = card.querySelector("[data-tally]");
  const ticks = ticksOf(card);
  if (!tally || ticks.length < 2) return;
  const open = ticks.filter((tick) => !tick.disabled).length;
  const ticked = ticks.filter((tick) => tick.checked).length;
  const gone = ticks.length - open;
  const words = `${ticked} of ${open} ticked${gone ? `, ${gone} no longer open` : ""}`;
  if (tally.textContent !== words) tally.textContent = words;
  card.querySelectorAll("table").forEach(showTickAll);
}

/** A script's card has a table for each tool. @param {Element} table */
function showTickAll(table) {
  const all = table.querySelector("[data-tick-all]");
  if (!(all instanceof HTMLInputElement)) return;
  const open = ticksOf(table).filter((tick) => !tick.disabled);
  all.hidden = false;
  all.checked = open.every((tick) => tick.checked);
  all.indeterminate = !all.checked && open.some((tick) => tick.checked);
}

document.addEventListener("change", ({ target }) => {
  const card = target instanceof HTMLInputElement && target.closest(".card");
  if (!card) return;
  if (target.matches("[data-tick-all]")) {
    for (const tick of ticksOf(target.closest("table") ?? card)) tick.checked = target.checked && !tick.disabled;
  }
  showTally(card);
});
document.addEventListener("click", ({ target }) => {
  const card = target instanceof Element && target.closest("[data-take-in]")?.closest(".card");
  if (card) takeIn(card);
});
// A browser may put earlier ticks back after the page has been parsed.
addEventListener("pageshow", () => document.querySelectorAll(".card").forEach(showTally));
document.querySelectorAll(".card").forEach(showTally);
