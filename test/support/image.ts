/** Builds infra/Dockerfile without Docker: each stage is a folder, and this machine stands in for the base image. */
import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { ROOT, scratchFolder } from './program.ts';

const run = promisify(execFile);
const TARGETARCH = process.arch === 'x64' ? 'amd64' : process.arch;
const NODE_FOLDER = path.dirname(process.execPath);

const linesOf = (file, root = ROOT) =>
  readFileSync(path.join(root, file), 'utf8')
    .replaceAll('\\\n', '')
    .split('\n')
    .filter((line) => line && !line.startsWith('#'));

/** The flags and the variables, except `PATH`, that the image of the checkout at `root` starts Node with. */
export function launchOptionsOfImage(root) {
  const lines = linesOf('infra/Dockerfile', root);
  const entrypoint = JSON.parse(lines.find((line) => line.startsWith('ENTRYPOINT')).replace('ENTRYPOINT', ''));
  const variables = lines.map((line) => /^ENV (?!PATH=)(\w+)=(.*)/.exec(line)?.slice(1)).filter(Boolean);
  return { nodeFlags: entrypoint.filter((word) => word.startsWith('--')), env: Object.fromEntries(variables) };
}

/** Returns the last stage: its `root` folder, `base`, `env`, `user` and `entrypoint`. */
export async function buildImage() {
  const context = await copyContext();
  const stages = new Map();
  let stage;
  const inStage = (file) => path.join(stage.root, path.resolve(stage.workdir, file));

  const instructions = {
    FROM([base, , name]) {
      // Without the tests' tools, so that one which the image lacks is missed.
      const env = { PATH: `${NODE_FOLDER}:/usr/bin:/bin` };
      stage = stages.get(base) ?? { base, root: scratchFolder('stage'), workdir: '/', env };
      stages.set(name, stage);
    },
    ARG: (names) => expect(names).toEqual(['TARGETARCH']),
    WORKDIR([folder]) {
      stage.workdir = folder;
      mkdirSync(inStage('.'), { recursive: true });
    },
    ADD: ([, url, file]) => packHelm(/linux-\w+/.exec(url)[0], inStage(file)),
    async COPY(words) {
      const from = /^--from=(.*)/.exec(words[0])?.[1];
      const [target, ...sources] = words.slice(from ? 1 : 0).reverse();
      for (const source of sources.map((name) => path.join(from ? stages.get(from).root : context, name))) {
        const to = path.join(inStage(target), statSync(source).isFile() ? path.basename(source) : '');
        mkdirSync(path.dirname(to), { recursive: true });
        // Moved, since node_modules is large. A second COPY of the same would fail.
        if (from) renameSync(source, to);
        else await cp(source, to, { recursive: true });
      }
    },
    RUN: (words) => run('sh', ['-c', words.join(' ')], { cwd: inStage('.'), env: buildEnv() }),
    ENV([pair]) {
      const [name, value] = pair.split('=');
      stage.env[name] = value.replace(/^\//, `${stage.root}/`).replace(`$${name}`, stage.env[name]);
    },
    USER: ([user]) => (stage.user = user),
    ENTRYPOINT(words) {
      stage.entrypoint = JSON.parse(words.join(' ')).map((word) => word.replace(/^\//, `${stage.root}/`));
    },
    CMD() {},
  };
  for (const line of linesOf('infra/Dockerfile')) {
    const [instruction, ...words] = line.replaceAll('${TARGETARCH}', TARGETARCH).split(/\s+/);
    await instructions[instruction](words);
  }
  return stage;
}

/** What .dockerignore lets through. */
async function copyContext() {
  const lines = linesOf('.dockerignore');
  expect(lines.filter((line) => !line.startsWith('!'))).toEqual(['*', '**/node_modules']);
  const context = scratchFolder('context');
  const filter = (file) => path.basename(file) !== 'node_modules';
  for (const name of lines.flatMap((line) => /^!(.*)/.exec(line)?.[1] ?? [])) {
    await cp(path.join(ROOT, name), path.join(context, name), { recursive: true, filter });
  }
  return context;
}

/** In place of the download: the tests' own Helm, laid out as in a release. */
async function packHelm(platform, archive) {
  const folder = scratchFolder('helm');
  mkdirSync(path.join(folder, platform));
  copyFileSync((await ensureTools(['helm'])).helm, path.join(folder, platform, 'helm'));
  await run('tar', ['-cf', archive, '-C', folder, platform]);
}

/** npm keeps the user's registry, cache and certificate authorities, but learns nothing of the npm that runs the tests. */
function buildEnv() {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(NODE_(?!EXTRA_CA_CERTS$)|npm_(?!config_(registry|cache)$))/.test(name),
  );
  return {
    ...Object.fromEntries(inherited),
    PATH: `${NODE_FOLDER}:${process.env.PATH}`,
    npm_config_prefer_offline: 'true',
  };
}
