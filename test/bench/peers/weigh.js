// Preloaded into every thread. On SIGUSR2, each one logs the size of its heap after a full garbage collection.
import v8 from 'node:v8';
import { writeSync } from 'node:fs';
import { isMainThread, threadId } from 'node:worker_threads';

// Otherwise the heap would shrink as V8 drops the code that has not run for a while.
v8.setFlagsFromString('--no-flush-bytecode');

function report() {
  globalThis.gc();
  writeSync(1, `${JSON.stringify({ threadId, liveHeap: process.memoryUsage().heapUsed })}\n`);
}

const threads = new BroadcastChannel('weigh');
threads.addEventListener('message', report);
threads.unref();
if (isMainThread) process.on('SIGUSR2', () => (threads.postMessage(''), report()));
