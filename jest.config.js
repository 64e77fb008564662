const shared = {
  testEnvironment: 'node',
  // A build copies package.json, and so does the fixture of the example. Jest would take each for a duplicate package.
  modulePathIgnorePatterns: ['<rootDir>/dist/', '<rootDir>/test/fixtures/programs/'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: {
    '\\.ts$': [
      '@swc/jest',
      { jsc: { parser: { syntax: 'typescript' }, target: 'es2024', experimental: { keepImportAttributes: true } } },
    ],
  },
};

const project = (name) => ({
  ...shared,
  displayName: name,
  testMatch: [`<rootDir>/test/${name}/**/*.test.ts`],
});

export default {
  testTimeout: 90_000,
  // Each integration file runs a whole stack, and two stacks starve each other on a small machine.
  maxWorkers: 1,
  globalSetup: '<rootDir>/test/support/run-folder.js',
  projects: ['unit', 'integration', 'system', 'faults', 'package', 'browser', 'alerts', 'conformance', 'pods'].map(
    project,
  ),
};
