// Results as elements. Texts become text nodes, so none is ever read as markup.

const LEAST_SHOWN_SCORE = 0.05;
const WITHHELD = "A fixed text: the model's replies were withheld.";
const CUT = "The model read only the end of this message.";

/** A message's emotions and its replies, or else the support text, once. */
export function answerView(message, scores, { replies, reason, isCut }) {
  const heading = element("p", "message", message);
  if (reason) return [heading, element("div", "support", element("p", "text", replies[0].text), note(reason))];
  const shown = scores.filter(({ score }) => score >= LEAST_SHOWN_SCORE);
  shown.sort((first, second) => second.score - first.score);
  return [
    heading,
    element("h3", "", "Emotions in the message"),
    ...(shown.length ? shown.map(scoreRow) : [element("p", "", "No clear emotion")]),
    element("h3", "", "Replies"),
    ...(isCut ? [note(CUT)] : []),
    ...replies.map(replyRow),
  ];
}

export function visitorBubble(text) {
  return element("div", "bubble visitor", element("p", "text", text));
}

export function modelBubble({ replies: [reply], reason, isCut }) {
  const notes = reason ? [reason] : [reply.isWithheld ? WITHHELD : reply.emotion, ...(isCut ? [CUT] : [])];
  return element("div", "bubble model", element("p", "text", reply.text), ...notes.map(note));
}

function scoreRow({ emotion, score }) {
  const percent = `${Math.round(100 * score)}%`;
  const bar = element("div", "bar");
  bar.style.width = percent;
  return element("div", "score", element("span", "", emotion), element("div", "track", bar), element("span", "", percent));
}

function replyRow({ emotion, text, isWithheld }) {
  const said = element("div", "", element("span", "text", text), ...(isWithheld ? [note(WITHHELD)] : []));
  return element("div", "reply", element("span", "emotion", emotion), said);
}

function note(text) {
  return element("p", "note", text);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}
