/** The Jest globals that the testing kit uses. They are declared here so that the package does not depend on Jest. */
type Hook = (action: () => unknown, timeout?: number) => void;
type Expect = (actual: unknown) => Record<'toBe' | 'toMatchObject', (expected: unknown) => void>;

const globals = globalThis as { beforeAll?: Hook; afterAll?: Hook; expect?: Expect };

/** Throws in a test runner that does not have them. */
export function globalHooks(): { beforeAll: Hook; afterAll: Hook } {
  const { beforeAll, afterAll } = globals;
  if (beforeAll && afterAll) return { beforeAll, afterAll };
  throw new Error("useStack needs Jest's globals beforeAll and afterAll: in another test runner, use startStack");
}

/** Returns undefined if there is no global `expect`, or if it is one without Jest's matchers, such as Chai's. */
export function globalExpect(): Expect | undefined {
  const { expect } = globals;
  return expect && 'getState' in expect ? expect : undefined;
}
