/** The Jest globals that the testing kit uses. They are declared here so that the package does not depend on Jest. */
type Hook = (action: () => unknown, timeout?: number) => void;

interface Globals {
  beforeAll: Hook;
  afterAll: Hook;
  expect: (actual: unknown) => Record<'toBe' | 'toEqual' | 'toMatchObject', (expected: unknown) => void>;
}

export const { beforeAll, afterAll, expect } = globalThis as unknown as Globals;
