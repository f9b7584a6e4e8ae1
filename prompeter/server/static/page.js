// What every screen has: forms that keep their text when they fail, filters that follow the typing, and small helpers.

import { Failure, attempt, confirmed, isRedirect, leave, note, parse, send } from "./requests.js";
import { store, stored } from "./storage.js";

const TYPING_PAUSE = 150;
const times = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

function showLocalTimes() {
  for (const time of document.querySelectorAll("time")) time.textContent = times.format(new Date(time.dateTime));
}

async function submit(form, button) {
  if (form.dataset.confirm && !(await confirmed(form.dataset.confirm, button.textContent))) return false;
  const body = new URLSearchParams(new FormData(form, button));
  const response = await send(form.getAttribute("action") ?? location.href, { method: "POST", body });
  for (const field of form.querySelectorAll("[data-remember]")) store(sessionStorage, field.dataset.remember, null);
  if (isRedirect(response)) return leave(await response.json());
  // A secret is shown in place, so that reloading the page does not make another.
  const main = (await parse(response)).querySelector("main");
  document.querySelector("main").replaceWith(main);
  main.focus();
  return false;
}

let pause, loading;

/** Load the page that a form's fields ask for, and take from it the parts that are marked `data-swap`. */
async function follow(form) {
  const url = new URL(form.getAttribute("action"), location.href);
  for (const [name, value] of new FormData(form)) {
    if (value || form.querySelector(`[name="${name}"][data-keep-empty]`)) url.searchParams.append(name, value);
  }
  loading?.abort();
  loading = new AbortController();
  try {
    const fresh = await parse(await send(url.href, { signal: loading.signal }));
    for (const part of fresh.querySelectorAll("[data-swap]")) document.getElementById(part.id)?.replaceWith(part);
    history.replaceState(null, "", url);
    showLocalTimes();
    document.getElementById("notice").replaceChildren(...document.querySelectorAll("[data-announce]"));
  } catch (error) {
    if (error instanceof Failure) document.getElementById("notice").replaceChildren(error.content);
    else if (error.name !== "AbortError") throw error;
  }
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // Without TLS there is no clipboard to write to, and the text is left selected instead.
  const isCopied = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
  button.textContent = isCopied ? "Copied" : "Selected. Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 3000);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("[data-live]")) follow(form);
  else if (form.getAttribute("method") === "post") attempt(form, () => submit(form, event.submitter));
  else return;
  event.preventDefault();
});

document.addEventListener("input", ({ target }) => {
  if (target.dataset.remember) store(sessionStorage, target.dataset.remember, target.value);
  if (target.form?.matches("[data-live]")) {
    clearTimeout(pause);
    pause = setTimeout(follow, target.type === "search" ? TYPING_PAUSE : 0, target.form);
  }
});

document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("button");
    if (button && event.detail > 1) {
      // The second half of a double click.
      event.preventDefault();
      event.stopPropagation();
    } else if (button?.dataset.copy) copy(button);
  },
  { capture: true },
);

// A page that comes back from the browser's memory would show an old state, with its forms still busy.
addEventListener("pageshow", (event) => event.persisted && location.reload());

const notice = stored(sessionStorage, "notice");
if (notice) document.getElementById("notice").append(note(notice, "good"));
store(sessionStorage, "notice", null);
showLocalTimes();
for (const field of document.querySelectorAll("[data-remember]")) field.value ||= stored(sessionStorage, field.dataset.remember) ?? "";
for (const details of document.querySelectorAll("[data-wide-only]")) {
  const wide = matchMedia("(min-width: 56rem)");
  (wide.onchange = () => (details.open = wide.matches))();
}
