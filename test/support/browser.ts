import { existsSync } from 'node:fs';
import path from 'node:path';
import { chromium } from 'playwright-core';

/** A page in the Chromium that `CHROMIUM` names, or in the one on PATH. It can reach nothing but loopback. */
export async function openPage() {
  const candidates = process.env.PATH.split(path.delimiter).flatMap((folder) =>
    ['chromium', 'chromium-browser', 'google-chrome'].map((name) => path.join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error('The browser tests need Chromium: put it on PATH, or set CHROMIUM to its path.');

  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath, args });
  // This is what a browser's window leaves of a small laptop's screen.
  const page = await browser.newPage({ viewport: { width: 1366, height: 680 } });
  page.setDefaultTimeout(30_000);
  return { page, close: () => browser.close() };
}
