// Turns keys, clicks and typing into steps, and takes them one at a time, in order.
//   data-body     a request, merged over those of the enclosing elements and a form's fields
//   data-key      the key that presses or focuses an element
//   data-instant  a form that saves when it is left
//   data-swapped  brought up to date when a page loads; data-live also on a timer
import { $, $$, FIELDS, Failure, acknowledge, arrive, drafts, go, here } from "./desk.js";
import { poll, quoted, refresh, resetFields, saving, say, undo, unsaved } from "./desk.js";

const TYPING_KEY = /^(.|Arrow.*|Enter|Tab|Backspace|Delete|Home|End|Escape)$/u;

const keyed = (key) => $(`[data-key="${CSS.escape(key)}"]:not([hidden])`);
const inField = () => document.activeElement.matches(FIELDS);

// A step is a function, or a key that must wait for the page that it was meant for.
let queue = [];
let busy = false;
let pressedAt = null; // of the key that is being played
let failure = null;

const now = () => pressedAt ?? performance.now();

async function enqueue(step) {
  queue.push(step);
  if (busy) return;
  document.body.ariaBusy = busy = true;
  while (queue.length) {
    const next = queue.shift();
    try {
      if (typeof next === "function") {
        park();
        await next();
      } else play(next);
    } catch (error) {
      fail(error);
    }
  }
  unpark();
  document.body.ariaBusy = busy = false;
}

// Accents and other composed letters go only to something editable, so while keys wait, that has
// the focus.
let parked = null;

function park() {
  if (!keysWait() || inField() || document.activeElement === $("#catcher")) return;
  parked = document.activeElement;
  $("#catcher").focus({ preventScroll: true });
}

function unpark() {
  if (document.activeElement !== $("#catcher")) return;
  $("#catcher").blur();
  getSelection().removeAllRanges();
  (parked.isConnected ? parked : $("#answer"))?.focus({ preventScroll: true });
}

// The steps that a key gives rise to come before the keys that followed it.
function play(press) {
  const later = queue.splice(0);
  unpark();
  pressedAt = press.at;
  try {
    if (press.field) enter(press.field);
    else if (inField()) type(document.activeElement, press);
    else command(press);
  } finally {
    pressedAt = null;
    queue.push(...later);
  }
}

// Nothing more is done until the failure has been seen, and nothing typed is lost without a word.
function fail(error) {
  const dropped = queue.splice(0);
  const sent = [...drafts.keys()].filter((field) => drafts.get(field) === "sent");
  $("#failure p").textContent = error.message + quoted(sent);
  for (const field of sent) {
    // A box that shows the mark goes back to showing it. A comment is worth keeping.
    if (field.matches("[data-instant] :not(textarea)")) drafts.delete(field);
    else drafts.set(field, "refused");
  }
  resetFields();
  failure = Object.assign(error, { fields: error.fields ?? sent });
  dropped.forEach(ignore);
  $("#retry").textContent = error.offer?.label;
  $("#retry").hidden = !error.offer;
  $("#failure").hidden = false;
}

// A TA who has not seen the failure keeps typing. Show what they type, and do not let the Esc that
// ends their comment dismiss the failure.
function ignore({ key, text, shiftKey }) {
  if (!failure.ignoring) $("#failure p").append("\nWhat you pressed after that was ignored: ");
  failure.ignoring = true;
  $("#failure p").append(text ?? (key === "Enter" ? "\n" : ""));
  if (key === "Escape" || (key === "Enter" && !shiftKey)) failure.inText = false;
  else failure.inText ||= key && keyed(key)?.matches(FIELDS);
}

function dismiss() {
  failure = null;
  $("#failure").hidden = true;
}

function carryOn() {
  if (failure.conflict) acknowledge();
  dismiss();
}

function requestOf(element) {
  const holder = element?.closest("[data-body]");
  return holder ? { ...requestOf(holder.parentElement), ...JSON.parse(holder.dataset.body) } : {};
}

function send(form) {
  const fields = $$(FIELDS, form);
  const values = Object.fromEntries(fields.map(({ name, value }) => [name, value]));
  enqueue(saving({ ...requestOf(form), ...values }, now(), fields));
}

// Saves the instant forms that were typed in, except that of the field which the TA is in.
function flush(focused = null) {
  for (const [{ form }, state] of drafts) {
    const left = !(focused?.matches(FIELDS) && focused.form === form);
    if (!failure && state === "typed" && form.matches("[data-instant]") && left) send(form);
  }
}

function focus(element) {
  element?.focus();
  if (element?.matches("input")) element.select();
  else element?.setSelectionRange?.(element.value.length, element.value.length);
}

function enter(field) {
  if (!field.isConnected) throw new Failure("The box that you clicked is no longer on the page.");
  focus(field);
}

function activate(element) {
  const { href, dataset } = element;
  if (dataset.refusal) throw new Failure(dataset.refusal);
  if (element.matches(FIELDS)) focus(element);
  else if (element.matches("[target]")) element.click();
  else if (element.matches("summary")) {
    element.parentElement.open = true; // never shut, or the points typed next would apply an item
    focus($(FIELDS, element.parentElement));
  } else if (href) enqueue(() => go(href));
  else if (element.id === "undo") enqueue(undo);
  else if (element.id === "outdated") enqueue(() => refresh().then(() => acknowledge()));
  else if (dataset.forget) enqueue(() => setName(dataset.forget, ""));
  else enqueue(saving(requestOf(element), now()));
}

function command(press) {
  const { key, repeat } = press;
  const focused = document.activeElement;
  if (key === "Tab") tab(press);
  else if (key === "Enter" || key === " ") focused.closest("a, button, summary")?.click();
  else if (key && !repeat && keyed(key)) {
    // What was typed is saved first, and the key then means what that has left.
    flush();
    if (queue.length) queue.push(press);
    else activate(keyed(key));
  }
}

// Plays into a field a key that came while the page was busy, as the browser would have done.
function type(field, press) {
  const { key, text = key === "Enter" && press.shiftKey && field.matches("textarea") ? "\n" : "" } = press;
  const { selectionStart: start, selectionEnd: end, value } = field;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[key] ?? 0;
  if (key === "Escape") leave(field);
  else if (key === "Tab") tab(press);
  else if (key === "Enter" && !text) field.form.requestSubmit();
  else if (field.matches("select")) {
    field.selectedIndex = Math.max(0, Math.min(field.length - 1, field.selectedIndex + step));
    drafted(field);
  } else if (text) document.execCommand("insertText", false, text);
  else if (key === "Backspace") document.execCommand("delete");
  else if (key === "Delete") document.execCommand("forwardDelete");
  else if (start !== null) {
    const places = { ArrowLeft: start - (start === end), ArrowRight: end + (start === end), Home: 0, End: value.length };
    const place = Math.max(0, places[key] ?? end);
    field.setSelectionRange(place, place);
  }
}

function tab({ shiftKey }) {
  const from = document.activeElement;
  const stops = $$(`a, button, summary, [tabindex], ${FIELDS}`).filter(
    (each) => each === from || (each.tabIndex >= 0 && each.checkVisibility()),
  );
  focus(stops[stops.indexOf(from) + (shiftKey ? -1 : 1)]);
}

function leave(field) {
  field.blur();
  getSelection().removeAllRanges(); // or Chromium sends the next composed letter back into it
  flush();
}

function drafted(field) {
  if (field.value || field.defaultValue) drafts.set(field, "typed");
  else drafts.delete(field);
  say(drafts.size ? "Not saved yet: press Enter" : "");
}

// AltGr and Option type signs, such as [ and ]. With a plain letter or an arrow, Alt is the browser's.
function isShortcut({ key, altKey, ctrlKey, metaKey }) {
  return metaKey || (altKey ? !/^[^a-z\d]$/iu.test(key) : ctrlKey);
}

const keysWait = () => queue.some((step) => typeof step !== "function");
const mustWait = () => (inField() ? keysWait() : busy);
let stepping = false; // through a <select> by key, which reports every option on the way

document.addEventListener("keydown", (event) => {
  if (isShortcut(event) || event.isComposing) return;
  const { key, shiftKey, target } = event;
  const press = { key, shiftKey, text: [...key].length === 1 ? key : undefined };
  stepping = target.matches("select");
  if (failure && key === "Escape" && !failure.inText) carryOn();
  else if (mustWait()) {
    if (TYPING_KEY.test(key)) wait(event, { ...press, repeat: event.repeat });
  } else if (inField()) {
    if (key === "Escape") leave(target);
    if (key === "Enter" && !shiftKey && target.form?.matches("[data-body]")) {
      event.preventDefault();
      target.form.requestSubmit();
    }
  } else if (failure) {
    if (press.text || failure.inText) ignore(press);
  } else if (keyed(key)) {
    wait(event, { ...press, repeat: event.repeat && !key.startsWith("Arrow") });
  }
});

document.addEventListener("keyup", () => (stepping = false));

// Text that comes without a key, and a click into a box, take their turn too.
function wait(event, press) {
  event.preventDefault();
  enqueue({ ...press, at: now() });
  park();
}

document.addEventListener("paste", (event) => {
  if (mustWait()) wait(event, { text: event.clipboardData.getData("text") });
});

document.addEventListener("beforeinput", (event) => {
  if (mustWait() && event.inputType === "insertText") wait(event, { text: event.data });
});

$("#catcher").addEventListener("compositionend", (event) => {
  event.target.replaceChildren();
  wait(event, { text: event.data });
});

document.addEventListener("mousedown", (event) => {
  if (keysWait() && event.target.matches(FIELDS)) wait(event, { field: event.target });
});

// The second half of a double click would press whatever the first half put under the pointer.
// Taps are not counted in `detail`, so they are told by time and place.
let lastClick = null;

function isSecondHalf({ detail, clientX: x, clientY: y, timeStamp: time }, element) {
  const first = lastClick;
  lastClick = detail ? { x, y, time, element } : null;
  const replaced = detail && first && first.element !== element && time - first.time < 700;
  return detail > 1 || (replaced && Math.hypot(x - first.x, y - first.y) < 8);
}

document.addEventListener("click", (event) => {
  const element = event.target.closest("a[href^='/']:not([target], [download]), button");
  if (!element || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (isSecondHalf(event, element) && !element.href) return event.preventDefault();
  if (element.type === "submit") return;
  event.preventDefault();
  // If the button kept the focus, Space would press it again instead of scrolling the next answer.
  if (event.detail) element.blur();
  if (element.id === "dismiss") carryOn();
  else if (element.id === "retry") {
    const { step } = failure.offer;
    dismiss();
    enqueue(step);
  } else if (failure) $("#dismiss").focus({ focusVisible: true });
  else {
    flush();
    activate(element);
  }
});

function setName(cookie, name) {
  document.cookie = `${cookie}=${encodeURIComponent(name)}; Path=/; SameSite=Strict; Max-Age=31536000`;
  setTimeout(() => location.reload());
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-body], [data-remember]")) return;
  event.preventDefault();
  if (form.dataset.remember) return setName(form.dataset.remember, form.elements.name.value);
  // Only a corrected form shows that its failure has been seen.
  if (failure && !failure.fields.some((field) => field.form === form)) return;
  dismiss();
  flush($(FIELDS, form));
  send(form);
  if (form.contains(document.activeElement)) leave(document.activeElement);
});

document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-body]")) return;
  drafted(target);
  if (target.matches("select") && !stepping) target.form.requestSubmit();
});

document.addEventListener("focusin", () => failure && (failure.inText = false));

document.addEventListener("focusout", ({ target, relatedTarget }) => {
  // A field stays the active one when it is the window that is left.
  if (target.form && target !== document.activeElement) flush(relatedTarget);
});

addEventListener("popstate", () => {
  const to = location.href;
  if (to.split("#")[0] === here.split("#")[0]) return;
  const stay = () => history.pushState(null, "", here);
  if (failure) return stay();
  leave(document.activeElement);
  enqueue(() => go(to, "replaceState").catch((error) => (stay(), Promise.reject(error))));
});

addEventListener("beforeunload", (event) => {
  if (busy || unsaved().length || failure?.offer) event.preventDefault();
});

const address = new URL(location.href);
if (address.searchParams.has("token")) {
  // The cookie holds it now; in the address it would end up in screenshots and bookmarks.
  address.searchParams.delete("token");
  location.replace(address);
} else {
  acknowledge();
  arrive(location.href);
  setTimeout(poll, 1000, () => busy);
}
