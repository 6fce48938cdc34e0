// Finds the words in which two versions of a line differ.

const WORD = /[\p{L}\p{N}_]+|[ \t]+|./gsu;
/** Comparing takes the product of the two numbers of words. */
const MOST_PAIRS = 40_000;
/** Lines that share less than this are simply different, and get no marks. */
const LEAST_SHARED = 0.4;

/**
 * Returns the stretches of `line` that `other` lacks, as a start and an end each.
 * @param {string} line
 * @param {string} other
 * @returns {number[]}
 */
export function changedWords(line, other) {
  const words = line.match(WORD) ?? [];
  const others = other.match(WORD) ?? [];
  if (words.length * others.length > MOST_PAIRS) return [];

  // shared(i, j) is how many characters words[i:] and others[j:] have in common.
  const width = others.length + 1;
  const table = new Uint32Array((words.length + 1) * width);
  /** @type {(i: number, j: number) => number} */
  const shared = (i, j) => table[i * width + j] ?? 0;
  for (let i = words.length - 1; i >= 0; i--) {
    for (let j = others.length - 1; j >= 0; j--) {
      const same = words[i] === others[j];
      table[i * width + j] = same ? shared(i + 1, j + 1) + (words[i]?.length ?? 0) : Math.max(shared(i + 1, j), shared(i, j + 1));
    }
  }
  if (2 * shared(0, 0) < LEAST_SHARED * (line.length + other.length)) return [];

  /** @type {number[]} */
  const marks = [];
  let at = 0;
  let j = 0;
  for (const [i, word] of words.entries()) {
    while (j < others.length && word !== others[j] && shared(i, j + 1) > shared(i + 1, j)) j++;
    if (word === others[j]) j++;
    else if (marks.length > 0 && line.slice(marks.at(-1), at).trim() === "") marks[marks.length - 1] = at + word.length;
    else marks.push(at, at + word.length);
    at += word.length;
  }
  return marks;
}
