// Lays a file's diff out as rows. This is arithmetic only; lines count from 0.

const CONTEXT = 3;

/**
 * One line, or side by side one of each side. -1 stands for none. In the unified
 * view, `mate` is the line of the other side that a changed line is compared with.
 * @typedef {{kind: "line", old: number, new: number, changed: boolean, mate: number}} LineRow
 * @typedef {{kind: "hunk", hunk: Hunk}} HunkRow
 * @typedef {{kind: "gap", from: number, to: number}} GapRow Unchanged lines of the new side that are folded.
 * @typedef {LineRow | HunkRow | GapRow} Row
 */

/**
 * @param {Content} content
 * @param {boolean} split
 * @param {Set<number>} unfolded Unchanged lines of the new side that are shown as well.
 * @returns {Row[]}
 */
export function layOut(content, split, unfolded) {
  /** @type {Row[]} */
  const rows = [];
  let done = 0; // lines of the new side that have their rows
  let shift = 0; // from those lines' numbers to the old side's

  /** @type {(end: number, always: (line: number) => boolean) => void} */
  const addUnchanged = (end, always) => {
    for (; done < end; done++) {
      const last = rows.at(-1);
      if (always(done) || unfolded.has(done)) rows.push({ kind: "line", old: done + shift, new: done, changed: false, mate: -1 });
      else if (last?.kind === "gap") last.to++;
      else rows.push({ kind: "gap", from: done, to: done + 1 });
    }
  };

  let trailing = 0; // where the context after the last edit ends
  for (const hunk of content.hunks) {
    const start = hunk.edits[0]?.new ?? done;
    addUnchanged(Math.max(start - CONTEXT, Math.min(trailing, Math.ceil((done + start) / 2))), (line) => line < trailing);
    // A file's header stands for its one change.
    if (content.hunks.length > 1 || hunk.edits.length > 1) rows.push({ kind: "hunk", hunk });
    for (const edit of hunk.edits) {
      addUnchanged(edit.new, () => true);
      addEdit(rows, edit, split);
      done = edit.new_end;
      shift = edit.old_end - edit.new_end;
    }
    trailing = done + CONTEXT;
  }
  addUnchanged(content.new.lines.length, (line) => line < trailing);
  return rows;
}

/**
 * @param {Row[]} rows
 * @param {Edit} edit
 * @param {boolean} split
 * @returns {void}
 */
function addEdit(rows, edit, split) {
  const deleted = edit.old_end - edit.old;
  const added = edit.new_end - edit.new;
  /** @type {(i: number) => number} */
  const oldAt = (i) => (i < deleted ? edit.old + i : -1);
  /** @type {(i: number) => number} */
  const newAt = (i) => (i < added ? edit.new + i : -1);
  if (split) {
    for (let i = 0; i < Math.max(deleted, added); i++)
      rows.push({ kind: "line", old: oldAt(i), new: newAt(i), changed: true, mate: -1 });
    return;
  }
  for (let i = 0; i < deleted; i++) rows.push({ kind: "line", old: oldAt(i), new: -1, changed: true, mate: newAt(i) });
  for (let i = 0; i < added; i++) rows.push({ kind: "line", old: -1, new: newAt(i), changed: true, mate: oldAt(i) });
}

/**
 * Tells where the lines of one version of a text are in the next. It knows those before
 * the first difference and those after the last, and gives -1 for the others.
 * @param {string[]} before
 * @param {string[]} after
 * @returns {(line: number) => number}
 */
export function lineMap(before, after) {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return (line) => {
    if (line < head) return line;
    return line >= before.length - tail ? line + after.length - before.length : -1;
  };
}
