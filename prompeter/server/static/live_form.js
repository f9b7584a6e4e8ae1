// The forms of the editor, a case and the playground. The server makes their fields, and reads them back (web/forms.py).
// This module sends them for a preview, for an action such as "Move up", and for saving, and keeps what was typed.

import { KeptDraft } from "./storage.js";
import { firstOf, goTo, showProblems } from "./problems.js";
import { Failure, attempt, confirmed, isRedirect, leave, parse, send } from "./requests.js";

const TYPING_PAUSE = 250;

export const form = document.querySelector("form[data-form]");
const key = `${form.dataset.form} ${document.body.dataset.user} ${form.dataset.keep}`;
const draft = new KeptDraft(key, "lasting" in form.dataset);
let isTyped = false;
let chosenCase = form.elements.case?.value;
let isRestored = false; // Until then the fields lack the kept text, and must not take its place.

export function values() {
  const controls = [...form.querySelectorAll(":is(input, select, textarea)[name]")];
  const entries = controls.map((each) => [each.name, each.type === "checkbox" ? (each.checked ? "on" : "") : each.value]);
  // The server takes an empty text as a tick that was removed, but only in the fields that it has named.
  return Object.fromEntries(entries.filter(([name, value], index) => value || name.startsWith("[") || controls[index].type !== "checkbox"));
}

function keep() {
  if (isRestored) draft.keep(values());
}

/** Add, drop and renew the rows for inputs, without touching one that is being typed in. */
function mergeRows(rows, fresh) {
  const wanted = new Map([...fresh.children].map((row) => [row.id, row]));
  for (const row of [...rows.children]) {
    const other = wanted.get(row.id);
    wanted.delete(row.id);
    if (other?.dataset.state === row.dataset.state || row.contains(document.activeElement)) continue;
    if (other) row.replaceWith(Object.assign(other, { open: other.open || row.open }));
    else row.remove();
  }
  rows.append(...wanted.values());
}

function swap(fresh) {
  for (const part of [...fresh.body.children]) {
    const present = document.getElementById(part.id);
    if (present?.matches("[data-rows]")) mergeRows(present, part);
    else if (present?.matches("[role=status]")) present.replaceChildren(...part.childNodes);
    else present?.replaceWith(part);
  }
}

let pause, previewing;

/** One preview runs at a time. One whose fields have changed meanwhile is dropped, and run again. */
async function preview() {
  if (previewing) return;
  previewing = true;
  const sent = values();
  const isCurrent = () => JSON.stringify(sent) === JSON.stringify(values());
  let fresh, failed;
  try {
    fresh = await parse(await send(`${form.dataset.form}/preview`, { json: sent, mayAsk: false }));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    failed = error.content;
  } finally {
    previewing = false;
  }
  if (!isCurrent()) return preview();
  document.getElementById("loading")?.remove();
  document.getElementById("preview").classList.add("outdated"); // A new preview takes its place, if there is one.
  if (failed) return document.getElementById("problems").replaceChildren(failed);
  if (isRestored && fresh.querySelector("[data-unchanged]") && !sent.message) {
    draft.forget();
    document.getElementById("kept").hidden = true;
  }
  swap(fresh);
  showProblems(form);
}

/** Have the server make the fields again. Nothing can be typed meanwhile, since that would be lost. */
async function reshape(sent, origin) {
  const fields = document.getElementById("fields");
  const opened = [...fields.querySelectorAll("details[open]")].map((details) => details.id);
  const wasInside = fields.contains(origin);
  fields.inert = true;
  try {
    swap(await parse(await send(`${form.dataset.form}/fields`, { json: sent })));
  } finally {
    fields.inert = false;
  }
  isRestored = true;
  chosenCase = form.elements.case?.value;
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  const target = firstOf(document.getElementById("fields").dataset.focus);
  if (target) goTo(target);
  else if (wasInside) (document.getElementById(origin.id) ?? document.querySelector("#fields :is(textarea, button)"))?.focus();
  keep();
  preview();
}

function act(control) {
  attempt(form, async () => {
    const doomed = control.dataset.action.startsWith('["remove"') && control.parentElement.matches(".bar, .bar > *") && control.closest(".turn");
    const hasText = doomed && [...doomed.querySelectorAll("textarea")].some((each) => each.value.trim());
    if (hasText && !(await confirmed(`${control.ariaLabel}, with its text?`, "Remove"))) return;
    const loads = control.dataset.action === '["load"]';
    if (loads && isTyped && !(await confirmed("Replace the inputs that you have typed?", "Replace"))) {
      control.value = chosenCase;
      return;
    }
    isTyped &&= !loads;
    await reshape({ ...values(), action: control.dataset.action }, control);
  });
}

async function save(button) {
  if (button?.dataset.confirm && !(await confirmed(button.dataset.confirm, button.textContent))) return false;
  const sent = { ...values(), ...(button?.name && { [button.name]: button.value }) };
  const fields = document.getElementById("fields");
  fields.inert = true;
  try {
    const response = await send(`${form.dataset.form}/${button?.dataset.to ?? "save"}`, { json: sent });
    if (isRedirect(response)) {
      draft.forget();
      return leave(await response.json());
    }
    swap(await parse(response));
    return false;
  } finally {
    fields.inert = false;
  }
}

async function restore(kept) {
  for (const control of form.querySelectorAll("[name]:not(#fields *, [data-not-kept])")) {
    if (control.type === "checkbox") control.checked = control.name in kept;
    else if (control.name in kept && (control.type !== "select-one" || [...control.options].some((each) => each.value === kept[control.name]))) {
      control.value = kept[control.name];
    }
  }
  document.getElementById("kept")?.removeAttribute("hidden");
  try {
    await reshape(kept, null);
  } catch (error) {
    // These fields do not have the kept text, so typing in them would overwrite it.
    for (const part of form.querySelectorAll("#fields, .save")) part.inert = true;
    error.content?.append(" Reload the page to get your text back.");
    throw error;
  }
}

form.addEventListener("input", ({ target }) => {
  if (!isRestored) return;
  if (target.dataset.action) return act(target);
  isTyped ||= Boolean(target.closest("#fields"));
  if (!("notKept" in target.dataset)) keep();
  clearTimeout(pause);
  pause = setTimeout(preview, TYPING_PAUSE);
});

let lastText;

function include() {
  const name = document.getElementById("included");
  const text = lastText?.isConnected ? lastText : form.querySelector("#fields textarea");
  if (!name.value.trim()) return name.focus();
  text.setRangeText(`{% include ${JSON.stringify(name.value.trim())} %}`, text.selectionStart, text.selectionEnd, "end");
  text.focus();
  text.dispatchEvent(new Event("input", { bubbles: true }));
}

form.addEventListener("focusin", ({ target }) => {
  if (target.matches(".medium textarea, .large textarea")) lastText = target;
});

form.addEventListener("click", async (event) => {
  const button = event.target.closest("button[data-action]");
  const link = event.target.closest("a[data-discard]");
  if (button) act(button);
  if (event.target.id === "include") include();
  if (link && draft.exists) {
    event.preventDefault();
    if (!(await confirmed(link.dataset.discard, "Discard"))) return;
    draft.forget();
    location.assign(link.href);
  }
});

form.addEventListener("keydown", (event) => {
  const saves = event.key === "s" && (event.ctrlKey || event.metaKey) && "lasting" in form.dataset;
  if (!saves && !(event.key === "Enter" && event.target.matches("input"))) return;
  // Enter would press the form's first button, which after a conflict is the one that saves over a colleague's version.
  event.preventDefault();
  if (event.target.id === "included" && !saves) include();
  else if (saves || "submits" in event.target.dataset) attempt(form, () => save(null));
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(form, () => save(event.submitter));
});

addEventListener("beforeunload", (event) => draft.isAtRisk && event.preventDefault());

const kept = draft.take();
isRestored = !kept;
isTyped = Boolean(kept);
if (kept) attempt(form, () => restore(kept));
else preview();
