// Shows each of a form's problems under its field, and marks its line in the text.

/** The mark stands in a copy of the text that lies behind the textarea and wraps as it does. */
function markLine(textarea, number) {
  const lines = textarea.value.split("\n");
  const behind = Object.assign(document.createElement("div"), { className: "behind", ariaHidden: "true", dir: textarea.dir });
  const mark = Object.assign(document.createElement("mark"), { textContent: lines[number - 1] || " " });
  behind.append(lines.slice(0, number - 1).map((line) => `${line}\n`).join(""), mark);
  behind.style.width = `${textarea.clientWidth + 2}px`; // This leaves out a scroll bar, and takes in the border.
  textarea.before(behind);
  textarea.addEventListener("input", () => behind.remove(), { once: true });
  (textarea.onscroll = () => (behind.style.translate = `0 ${-textarea.scrollTop}px`))();
}

/** Put the cursor into a field or a group of fields, perhaps on a line. */
export function goTo(element, line) {
  const control = element.matches("input, select, textarea")
    ? element
    : (element.querySelector("textarea, input") ?? element.querySelector("select, button"));
  for (let fold = control?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  if (line && control?.matches("textarea")) {
    const start = control.value.split("\n", line - 1).reduce((length, text) => length + text.length + 1, 0);
    control.setSelectionRange(start, start);
  }
  control?.focus();
}

export function firstOf(ids) {
  return ids.split(" ").map((id) => document.getElementById(id)).find(Boolean);
}

export function showProblems(form) {
  for (const old of form.querySelectorAll(".placed, .behind")) old.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-describedby");
  }
  form.querySelectorAll("#problems [data-fields]").forEach((problem, index) => {
    const field = firstOf(problem.dataset.fields);
    if (!field) return;
    const line = Number(problem.dataset.line);
    const placed = Object.assign(problem.cloneNode(true), { id: `problem${index}` });
    placed.classList.add("placed");
    (field.closest(".field") ?? field).append(placed);
    if (problem.matches(".bad") && field.matches("input, select, textarea")) {
      field.setAttribute("aria-invalid", "true");
      field.setAttribute("aria-describedby", placed.id);
      if (line && field.matches("textarea")) markLine(field, line);
    }
    const button = Object.assign(document.createElement("button"), { type: "button", className: "link", textContent: "Go there" });
    button.addEventListener("click", () => goTo(field, line));
    problem.append(button);
  });
}
