/** Lets Node code see each kind and controller as it is defined. Nothing listens in a workflow. */

export type Definition = { kind: object } | { controller: { name: string } };

let listener: ((definition: Definition) => void) | undefined;

export function onDefinition(listen: typeof listener): void {
  listener = listen;
}

/** Call this directly from the `define…` function, because the listener counts stack frames to find the user's file. */
export function announce(definition: Definition): void {
  listener?.(definition);
}
