import * as files from "delonix:kind/files@1.0.0";
import { claimFile, exportKind, KindError, readText, writeText } from "./delonix.js";

/** @typedef {{path: string, text: string, comment?: string}} Spec */

const DEFAULT_COMMENT = "#";

/** @type {import("./delonix.js").Kind<Spec>} */
const textBlock = {
  name: "TextBlock",
  plural: "textblocks",
  apiVersion: "example.org/v1",
  schema: {
    description: "Lines between two marker comments in a text file. The rest is left alone.",
    type: "object",
    properties: {
      path: { description: "The file. It is made if missing.", type: "string", minLength: 1 },
      text: { description: "The lines.", type: "string", "x-delonix-hot": true },
      comment: {
        description: "What starts a comment in this file.",
        type: "string",
        pattern: "^\\S+$",
        default: DEFAULT_COMMENT,
      },
    },
    required: ["path", "text"],
    additionalProperties: false,
    examples: [
      { path: "out/hosts", text: "10.0.0.2 db\n10.0.0.3 cache\n", comment: "#" },
      { path: "out/php/php.ini", text: "memory_limit = 256M", comment: ";" },
    ],
  },

  desired(document) {
    const spec = { comment: DEFAULT_COMMENT, ...document.spec };
    if (linesOf(spec.text).some((line) => markers(spec).includes(line.trimEnd()))) {
      throw new KindError("invalid", "the text holds a marker line", { field: "text" });
    }
    if (document.isKnown("text")) spec.text = terminated(spec.text);
    return claimFile({ ...document, spec });
  },

  actual({ spec }) {
    const { block } = split(spec);
    return block === undefined ? undefined : { spec: { ...spec, text: block } };
  },

  converge({ target: { spec } }) {
    const { before, after } = split(spec);
    const [begin, end] = markers(spec);
    writeText(spec.path, `${terminated(before)}${begin}\n${spec.text}${end}\n${after}`);
    return { spec };
  },

  remove({ spec }) {
    const { before, after } = split(spec);
    if (before || after) writeText(spec.path, before + after);
    else files.remove(spec.path);
  },
};

/**
 * The file, cut at the markers. With no markers, all of it comes before the block.
 * @param {Spec} spec
 */
function split(spec) {
  const text = readText(spec.path) ?? "";
  const lines = linesOf(text);
  const [begins, ends] = markers(spec).map((marker) =>
    lines.flatMap((line, at) => (line.trimEnd() === marker ? [at] : [])),
  );
  if (begins.length === 0 && ends.length === 0) return { before: text, after: "" };
  if (begins.length !== 1 || ends.length !== 1 || ends[0] < begins[0]) {
    throw new KindError("conflict", `the markers in ${spec.path} are not one pair`, {
      field: "path",
      help: `leave one \`${markers(spec).join("` and then one `")}\``,
    });
  }
  return {
    before: lines.slice(0, begins[0]).join(""),
    block: lines.slice(begins[0] + 1, ends[0]).join(""),
    after: lines.slice(ends[0] + 1).join(""),
  };
}

/** @param {Spec} spec */
const markers = ({ comment }) => [`${comment} BEGIN delonix`, `${comment} END delonix`];

/** @param {string} text */
const linesOf = (text) => text.split(/(?<=\n)/);

/** @param {string} text */
const terminated = (text) => (text === "" || text.endsWith("\n") ? text : `${text}\n`);

export const { about, reconcile } = exportKind(textBlock);
