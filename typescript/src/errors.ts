import type * as wire from "./wire.js";

/** A failure of snapfs. Its message names the cause and the way out. */
export class SnapfsError extends Error {
  override readonly name = "SnapfsError";
  readonly kind: wire.Kind;
  /** The paths that both sides changed, for the kind "conflict". */
  readonly conflicts: wire.Conflict[];
  /** A step that was recorded, though its rollback failed. */
  readonly step?: wire.Checkpoint;

  constructor(failure: wire.Error, options?: ErrorOptions) {
    super(failure.message, options);
    this.kind = failure.kind;
    this.conflicts = failure.conflicts ?? [];
    this.step = failure.step;
  }
}

export function invalid(message: string): SnapfsError {
  return new SnapfsError({ kind: "invalid", message });
}

export function unavailable(message: string, cause?: unknown): SnapfsError {
  return new SnapfsError({ kind: "unavailable", message }, { cause });
}

/** Reports whether an error of the system has one of these codes, such as ENOENT. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}
