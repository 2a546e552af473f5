// Tab-separated text, as spreadsheets put it on the clipboard.

const CELL_PATTERN = /(?:"((?:[^"]|"")*)"(?=[\t\n]|$)|([^\t\n]*))([\t\n]|$)/g;
// A spreadsheet would evaluate such a text, unless it is only a signed number.
const FORMULA_PATTERN = /^'*(?![-+][\d.,]+(?:[eE][-+]?\d+)?\s*[\p{L}%°]*$)[-+=@]./su;

export function parseTsv(text) {
  const rows = [[]];
  const body = text.replace(/\r\n?/g, "\n").replace(/\n$/, "");
  for (const [, quoted, plain, separator] of body.matchAll(CELL_PATTERN)) {
    const cell = quoted?.replaceAll('""', '"') ?? plain;
    rows.at(-1).push(FORMULA_PATTERN.test(cell) ? cell.replace(/^'/, "") : cell);
    if (!separator) break;
    if (separator === "\n") rows.push([]);
  }
  return rows;
}

export function formatTsv(rows) {
  return rows.map((row) => row.map(formatCell).join("\t")).join("\n");
}

function formatCell(value) {
  const text = FORMULA_PATTERN.test(value) ? `'${value}` : String(value);
  return /[\t\n"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
