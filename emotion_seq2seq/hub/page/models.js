// The exported models as functions. This only tokenises and decodes: every decision is a graph's.

const NOTHING = -1;
const HALF_CHARACTER = "\ufffd";

/** From the bytes that `downloadAll` gives. */
export async function startModels(files) {
  const ort = await importBytes(files.runtime);
  const { Tokenizer } = await importBytes(files.tokenizers);
  ort.env.wasm.wasmBinary = files.wasm;
  ort.env.wasm.numThreads = 1; // threads need a cross-origin isolated page, which the Hub's frame is not

  const json = (name) => JSON.parse(new TextDecoder().decode(files[name]));
  const tokenizer = (name) => new Tokenizer(json(name), {});
  const graph = (model, name, weights) => {
    const externalData = [{ path: weights, data: files[`${model}/${weights}`] }];
    return ort.InferenceSession.create(files[`${model}/${name}`], { externalData });
  };
  const screen = await graph("model", "screen.onnx", "classifier.safetensors");
  const write = await graph("model", "write.onnx", "model.safetensors");
  const choose = await graph("model", "choose.onnx", "classifier.safetensors");
  const tagger = await graph("tagger", "tag.onnx", "model.safetensors");
  const tokens = tokenizer("model/tokens.json");
  const pieces = tokenizer("model/pieces.json");
  const marks = tokenizer("model/marks.json");
  const taggerTokens = tokenizer("tagger/tokens.json");
  const settings = json("model/settings.json");
  const taggerSettings = json("tagger/settings.json");

  const longs = (numbers) => new ort.Tensor("int64", BigInt64Array.from(numbers, BigInt));
  const ids = (reader, texts) => longs(texts.flatMap((text) => reader.encode(text).ids));

  /** A reply in each emotion to the last of the turns. `reason` is set if they are a support text. */
  async function reply(turns, emotions) {
    const turn_counts = longs([turns.length]);
    const owners = longs(emotions.map(() => 0));
    const asked = longs(emotions.map((name) => settings.emotions.indexOf(name)));
    const found = await screen.run({ turn_pieces: ids(pieces, turns), turn_counts });
    const written = await write.run({ turn_tokens: ids(tokens, turns), turn_counts, owners, emotions: asked });
    const decode = (row) => tokens.decode(row, { clean_up_tokenization_spaces: false });
    const candidates = rowsOf(written.candidate_tokens).map(decode);
    const readings = { candidate_pieces: ids(pieces, candidates), candidate_marks: ids(marks, candidates) };
    const chosen = await choose.run({ ...readings, ...found, owners });
    const texts = [...candidates, ...settings.fixed_texts];
    const replies = numbersOf(chosen.choice).map((choice, row) => ({
      text: texts[choice].replaceAll(HALF_CHARACTER, ""),
      emotion: settings.emotions[numbersOf(written.chosen_emotions)[row]],
      isWithheld: numbersOf(chosen.rejection)[row] !== NOTHING,
    }));
    const [risk] = numbersOf(found.risk);
    return { replies, reason: settings.risk_explanations[risk], isCut: Boolean(written.is_cut.data[0]) };
  }

  /** Each emotion with its score. */
  async function tag(text) {
    const row = ids(taggerTokens, [text]);
    const { scores } = await tagger.run({ input_ids: row.reshape([1, row.size]) });
    return taggerSettings.emotions.map((emotion, index) => ({ emotion, score: scores.data[index] }));
  }

  return { settings, reply, tag };
}

function importBytes(bytes) {
  return import(URL.createObjectURL(new Blob([bytes], { type: "text/javascript" })));
}

function numbersOf(tensor) {
  return Array.from(tensor.data, Number);
}

function rowsOf(tensor) {
  const [height, width] = tensor.dims;
  const numbers = numbersOf(tensor);
  return Array.from({ length: height }, (_, row) => numbers.slice(row * width, (row + 1) * width));
}
