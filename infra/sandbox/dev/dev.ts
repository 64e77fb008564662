/** `dev`: starts a stack, runs a user's program on it, and reloads the program whenever one of its files is saved. */
import { existsSync } from 'node:fs';
import { note, print } from '../../../cli/client/output.ts';
import { pause } from '../../../lib/async.ts';
import { displayPath } from '../../../lib/paths.ts';
import { messageOf, SettingError } from '../../../resources/errors.ts';
import { claimFolder } from '../folder.ts';
import { commandLine, writeShellEnvironment } from '../shell.ts';
import { Stack } from '../stack/index.ts';
import { DevProgram, type ProgramSource } from './program.ts';

interface DevOptions extends ProgramSource {
  dir: string;
  signal: AbortSignal;
}

/** Milliseconds between two looks at the program's files and its log. */
const POLL = 200;

/** Runs until the signal is aborted or a server dies, and leaves nothing running. */
export async function runDev({ dir, signal: stop, ...source }: DevOptions): Promise<void> {
  if (!existsSync(source.entry)) {
    const fix = 'name the file of yours that calls run, or try the built-in controllers with "steward sandbox"';
    throw new SettingError('dev', `${displayPath(source.entry)} does not exist: ${fix}`);
  }
  const { workspace, save } = await claimFolder(dir);
  const crash = new AbortController();
  const signal = AbortSignal.any([stop, crash.signal]);
  let stack: Stack | undefined;
  let program: DevProgram | undefined;

  try {
    print('Starting etcd, kube-apiserver, the garbage collector and Temporal');
    stack = await Stack.start(workspace, [], signal);
    for (const server of workspace.daemons) server.onCrash = (error) => crash.abort(error);
    program = await DevProgram.create(stack, source);
    save(process.pid);
    await printInstructions(stack, source.entry, dir);
    await keepLoaded(program, signal);
  } catch (error) {
    if (!stop.aborted) throw error;
  } finally {
    print('Stopping');
    await (stack ?? workspace).stop();
    program?.close();
    save();
  }
}

/** Throws the signal's reason once it is aborted. */
async function keepLoaded(program: DevProgram, signal: AbortSignal): Promise<never> {
  for (let isDue = true; ;) {
    if (isDue) {
      await program.load(signal).catch((error: unknown) => {
        signal.throwIfAborted();
        for (const line of messageOf(error).split('\n')) note(line);
        note(`${program.isRunning ? 'The previous version keeps running. ' : ''}Save a file to try again.`);
      });
    }
    const changed = program.changedFile();
    isDue = changed !== undefined;
    if (changed) print({ text: `${displayPath(changed)} changed; reloading`, colour: 'bold' });
    // After a change, this also lets an editor finish saving its other files.
    await pause(POLL, signal);
    signal.throwIfAborted();
  }
}

async function printInstructions(stack: Stack, entry: string, dir: string): Promise<void> {
  const environment = await writeShellEnvironment(stack, ['kubectl', 'temporal']);
  const lines = [
    '',
    `Temporal UI  ${stack.temporal.uiUrl}`,
    `Kubeconfig   ${stack.kubernetes.kubeconfig}`,
    '',
    'In another terminal:',
    `  ${commandLine('source', displayPath(environment))}   # points kubectl at this cluster, which runs no pods`,
    '  kubectl apply -f <your manifest>',
    `  ${commandLine('node', displayPath(entry), 'get', '-A')}`,
    '',
    `Save a file to reload. Press Ctrl-C to stop. The state stays in ${dir} until you delete that folder.`,
    '',
  ];
  for (const line of lines) print(line);
}
