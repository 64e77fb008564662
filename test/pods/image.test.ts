import { statSync } from 'node:fs';
import { archiveOf } from './images/index.ts';

const MB = 1_000_000;

// An archive holds each layer uncompressed.
const addedBy = (image) => Math.ceil((statSync(archiveOf(image)).size - statSync(archiveOf('node')).size) / MB);

test('the image adds at most 350 MB to its base', () => {
  console.log(
    `The image adds ${addedBy('steward')} MB to its base. That of version 0.1.0 adds ${addedBy('released')} MB.`,
  );
  expect(addedBy('steward')).toBeLessThanOrEqual(350);
});
