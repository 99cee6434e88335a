// Sends the import form without leaving the page, so that a chosen file serves both the search and the import.

const LARGEST_DOCUMENT = 64 * 2 ** 20;

/**
 * Gives the new outcome, or the words of a problem.
 * @param {HTMLFormElement} form @param {HTMLElement | null} submitter @returns {Promise<HTMLElement | string>}
 */
async function send(form, submitter) {
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, submitter)) body.append(name, String(value));
  const file = /** @type {HTMLInputElement | null} */ (form.querySelector("#file"))?.files?.[0];
  if (file && file.size > LARGEST_DOCUMENT) return "The file is larger than the limit of 64 MiB.";
  if (file) body.set("document", await readText(file));
  const response = await fetch(form.action, { method: "POST", body, redirect: "manual" });
  if (response.type === "opaqueredirect") return "You are signed out. Sign in from another tab, and try again here.";
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const problem = page.getElementById("import-problem")?.textContent;
  return problem ?? page.getElementById("outcome") ?? `Graft answered ${response.status}.`;
}

/** Unlike `file.text()`, it heeds a byte order mark. @param {File} file @returns {Promise<string>} */
function readText(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
}

/** @param {string} words @param {string} tone */
function notice(words, tone) {
  return Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: words });
}

/** @param {HTMLElement} outcome */
function countTicks(outcome) {
  const count = outcome.querySelectorAll("[name=operation]:checked").length;
  outcome.querySelector("[data-ticked]")?.replaceChildren(`${count} ticked`);
}

const form = document.querySelector("form#import");
const outcome = document.getElementById("outcome");
const progress = document.getElementById("import-status");
if (form instanceof HTMLFormElement && outcome && progress) {
  let latest = 0;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const turn = ++latest;
    const sent = send(form, event.submitter);
    // The old list stays until the new one has come, so that a failure or a second search loses no tick.
    outcome.inert = true;
    progress.replaceChildren(notice("Reading the document…", ""));
    progress.scrollIntoView({ block: "nearest" });
    const result = await sent.catch(() => "The file could not be read, or Graft could not be reached.");
    if (turn !== latest) return;
    outcome.inert = false;
    if (typeof result === "string") {
      progress.replaceChildren(notice(result, "bad"));
      progress.focus();
      return;
    }
    progress.replaceChildren();
    outcome.replaceChildren(...result.childNodes);
    countTicks(outcome);
    outcome.focus();
  });
  outcome.addEventListener("change", () => countTicks(outcome));
  // The form has one document: the one that was given last.
  const [url, file] = ["#url", "#file"].map((id) => /** @type {HTMLInputElement} */ (form.querySelector(id)));
  url.addEventListener("input", () => (file.value = ""));
  file.addEventListener("change", () => (url.value = ""));
}
