/** How a child process ended, as its `close` event reports it. */
export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** Returns a phrase such as `was killed by SIGKILL` or `exited with code 2`. */
export function describeExit({ code, signal }: Exit): string {
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

/** Appends a process's output to a message, if there is any. */
export function withOutput(message: string, output: string): string {
  return output.trim() ? `${message}. It printed: ${output.trim()}` : message;
}
