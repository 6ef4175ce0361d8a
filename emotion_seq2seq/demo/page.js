// Runs once for each tab, with the tab's HTML in `element`.
// The page owns what the visitor has said and typed. The server only ever fills the panels.
const RETRY_MS = 1500;
const WORKING = "Working…";
const OFFLINE = "The server cannot be reached. Your dialogue and your text are kept; trying again…";
const ENDED = "This dialogue has ended. Start a new one to go on.";

const page = element.querySelector(".page");
const box = page.querySelector("input[type=text]");
const options = [...page.querySelectorAll("[data-option]")];
const transcript = page.querySelector(".transcript");
const status = page.querySelector("[role=status]");
const keepsTurns = page.dataset.mode === "dialogue";
const storageKey = `emotion-seq2seq ${page.dataset.tab}`;

let state = stored() ?? fresh();
let version = 0; // counts changes, so that an answer to an older state is never shown
let isSending = false;
let hasEnded = false;

function fresh() {
  const now = new Date();
  const today = new Date(now - now.getTimezoneOffset() * 60000).toISOString().slice(0, 10);
  return { said: [], today, game: Math.floor(Math.random() * 1e9) };
}

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(storageKey));
  } catch {
    return null; // an embedded page may have no storage
  }
}

function store() {
  try {
    sessionStorage.setItem(storageKey, JSON.stringify({ ...state, draft: box?.value, setting: setting() }));
  } catch {
    // Then only a reload loses the dialogue.
  }
}

// The tab's settings, a line each.
function setting() {
  const valueOf = (option) => (option.type === "checkbox" ? (option.checked ? "on" : "") : option.value);
  return options.map(valueOf).join("\n");
}

function showSetting() {
  const output = page.querySelector(".setting");
  if (output) output.textContent = setting();
}

function showWaiting(text) {
  const bubble = document.createElement("div");
  bubble.className = "bubble visitor waiting";
  bubble.textContent = `You: ${text}`;
  transcript.append(bubble);
  transcript.scrollTop = transcript.scrollHeight;
}

function say(text) {
  if (!text.trim()) return false;
  if (hasEnded) {
    status.textContent = ENDED;
    return false;
  }
  const turn = { text, option: setting() };
  state.said = keepsTurns ? [...state.said, turn] : [turn];
  if (transcript) showWaiting(text);
  send();
  return true;
}

async function request() {
  const root = (window.gradio_config?.root ?? location.origin).replace(/\/$/, "");
  const { said, today, game } = state;
  const response = await fetch(`${root}/gradio_api/run/${page.dataset.tab}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ data: [{ said, today, game, option: setting() }] }),
  });
  if (response.status === 500) return { error: "The server failed on that. Please start again." };
  return (await response.json()).data[0];
}

async function send() {
  version += 1;
  store();
  if (isSending) return;
  isSending = true;
  page.setAttribute("aria-busy", "true");
  status.textContent = WORKING;
  let view = null;
  let answered = 0;
  while (answered !== version) {
    const asked = version;
    try {
      view = await request();
      answered = asked;
    } catch {
      status.textContent = OFFLINE;
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }
  isSending = false;
  page.setAttribute("aria-busy", "false");
  show(view);
}

function show(view) {
  status.textContent = view.error ?? "";
  if (view.error) return;
  for (const [name, html] of Object.entries(view.panels)) page.querySelector(`#${name}`).innerHTML = html;
  if (transcript) transcript.scrollTop = transcript.scrollHeight;
  hasEnded = "ended_after" in view;
  for (const button of page.querySelectorAll("[data-say]")) button.disabled = hasEnded;
  if (!hasEnded) return;
  // What was sent after the end goes back into the box.
  const unheard = state.said.splice(view.ended_after).map((turn) => turn.text);
  if (box && unheard.length) box.value = [...unheard, box.value].join(" ").trim();
  store();
}

page.querySelector("form")?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (say(box.value) && keepsTurns) box.value = "";
  store();
});
for (const button of page.querySelectorAll("[data-say]")) {
  button.addEventListener("click", () => {
    if (!keepsTurns) box.value = button.textContent;
    say(button.textContent);
  });
}
page.querySelector("[data-restart]")?.addEventListener("click", () => {
  state = fresh();
  hasEnded = false;
  for (const option of options) if (option.type === "checkbox") option.checked = option.defaultChecked;
  send();
});
box?.addEventListener("input", store);
for (const option of options) {
  option.addEventListener("input", () => {
    showSetting();
    if (keepsTurns) store();
    else send();
  });
}

if (box) box.value ||= state.draft ?? "";
state.setting?.split("\n").forEach((value, place) => {
  const option = options[place];
  if (option?.type === "checkbox") option.checked = Boolean(value);
  else if (option) option.value = value;
});
showSetting();
send();
