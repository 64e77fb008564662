import type { Problem } from '../../problem.ts';

/** Something that was found to stand in the way before any write. It becomes the instance's `Problem`. */
export class PreconditionError extends Error {
  override readonly name = 'Obstacle';
  readonly remedy: Problem['remedy'];
  /** Default: that of the install, upgrade or repair which it prevents. */
  readonly reason: Problem['reason'] | undefined;

  constructor(message: string, remedy: Problem['remedy'], reason?: Problem['reason']) {
    super(message);
    this.remedy = remedy;
    this.reason = reason;
  }
}
