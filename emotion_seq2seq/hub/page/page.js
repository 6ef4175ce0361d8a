// The page's controls. What is sent while the models load, or while they work, waits its turn.

import { answerView, modelBubble, visitorBubble } from "./views.js";

const AUTO = "auto";
const find = (selector) => document.querySelector(selector);
const worker = new Worker("worker.js", { type: "module" });
const waiting = [];

/** Calls a function of the worker's. */
function call(name, ...values) {
  worker.postMessage({ name, values });
  return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
}

worker.onmessage = ({ data }) => {
  if (data.progress) showProgress(data.progress);
  else if ("error" in data) waiting.shift().reject(new Error(data.error));
  else waiting.shift().resolve(data.result);
};
worker.onerror = () => waiting.splice(0).forEach(({ reject }) => reject(new Error("the browser stopped them")));

function showProgress({ received, total }) {
  const megabytes = (bytes) => Math.round(bytes / 1e6);
  const downloading = `Downloading the models: ${megabytes(received)} of ${megabytes(total)} MB`;
  find("progress").value = received / total;
  find("#loading-text").textContent = received < total ? downloading : "Starting the models…";
}

/** The models' settings once they are ready, or null if they never will be. */
async function load() {
  try {
    const settings = await call("readSettings");
    const choices = [...settings.emotions.filter((name) => name === AUTO), ...settings.expressed_emotions];
    find("select").append(...choices.map((name) => new Option(name === AUTO ? "its choice" : name, name)));
    return settings;
  } catch (error) {
    find("#failure").textContent = `The models did not start: ${error.message}. Reload the page to try again.`;
    document.querySelectorAll("button").forEach((button) => (button.disabled = true));
    return null;
  } finally {
    find("#loading").hidden = true;
  }
}

/** Has `respond(text, settings)` answer each text that is sent from a section's form, in order. */
function serve(section, respond, { clearsBox }) {
  const box = section.querySelector("input");
  const problem = section.querySelector(".problem");
  let previous = Promise.resolve();
  let unanswered = 0;

  async function answer(text) {
    const settings = await loaded;
    try {
      if (!settings) return;
      requireShort(text, settings.max_characters);
      await respond(text, settings);
    } catch (error) {
      problem.textContent = error.message;
      box.value ||= text;
    } finally {
      unanswered -= 1;
      section.setAttribute("aria-busy", unanswered > 0);
    }
  }

  section.querySelector("form").addEventListener("submit", (event) => {
    event.preventDefault();
    const text = box.value.trim();
    problem.textContent = text ? "" : "Type a message first.";
    if (!text) return;
    if (clearsBox) box.value = "";
    unanswered += 1;
    section.setAttribute("aria-busy", true);
    previous = previous.then(() => answer(text));
  });
}

function requireShort(text, most) {
  const length = [...text].length;
  if (length <= most) return;
  const [allowed, given] = [most, length].map((count) => count.toLocaleString("en"));
  throw new Error(`A message may have ${allowed} characters, and this one has ${given}. Please shorten it.`);
}

async function replyInEachEmotion(text, settings) {
  const answer = await call("reply", [text], settings.expressed_emotions);
  const scores = await call("tag", text);
  find("#answer").replaceChildren(...answerView(text, scores, answer));
}

let turns = [];

async function chat(text) {
  const ownTurns = turns;
  addBubble(visitorBubble(text));
  const answer = await call("reply", [...turns, text], [find("select").value]);
  if (turns !== ownTurns) return; // a new chat was started meanwhile
  turns.push(text, answer.replies[0].text);
  addBubble(modelBubble(answer));
}

function addBubble(bubble) {
  const transcript = find("#transcript");
  transcript.append(bubble);
  transcript.scrollTop = bubble.offsetTop; // a support text can be taller than the transcript
}

const loaded = load();
serve(find("#replies"), replyInEachEmotion, { clearsBox: false });
serve(find("#chat"), chat, { clearsBox: true });
for (const example of document.querySelectorAll(".examples button")) {
  example.addEventListener("click", () => {
    find("#replies input").value = example.textContent;
    find("#replies form").requestSubmit();
  });
}
find("#restart").addEventListener("click", () => {
  turns = [];
  find("#transcript").replaceChildren();
});
