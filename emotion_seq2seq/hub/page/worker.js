// Runs the models off the page's thread, so that the page never freezes. Calls are answered in order.

import { downloadAll } from "./downloads.js";
import { startModels } from "./models.js";

async function start() {
  const files = await downloadAll((received, total) => postMessage({ progress: { received, total } }));
  const models = await startModels(files);
  // The first run compiles the code that it meets, which would slow the visitor's first message.
  await models.reply(["Hello!"], models.settings.expressed_emotions);
  return { ...models, readSettings: () => models.settings };
}

const started = start();
let previous = Promise.resolve();

async function answer({ name, values }) {
  try {
    const models = await started;
    postMessage({ result: await models[name](...values) });
  } catch (error) {
    postMessage({ error: String(error.message ?? error) });
  }
}

onmessage = ({ data }) => {
  previous = previous.then(() => answer(data));
};
