/** A catalog could not be read. The message goes into a status, so it holds nothing that varies between attempts. */
export class ReadError extends Error {
  override readonly name = 'ReadError';
  /** Undefined if the server answered, but with something unusable. */
  readonly outage: 'unreachable' | 'timeout' | undefined;

  constructor(message: string, outage?: ReadError['outage']) {
    super(message);
    this.outage = outage;
  }
}
