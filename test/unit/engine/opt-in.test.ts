/** A controller that is off by default must change nothing for an installation that does not name it. */
import { Deployment } from '../../../cli/client/deployment.ts';
import { steward } from '../../../controllers/index.ts';
import { configure } from '../../../workers/config/configure.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { chooseControllers } from '../../../workers/program/program.ts';
import { runCommand } from '../../support/commands.ts';

const program = { controllers: [{ name: 'usual' }, { name: 'extra', optIn: true }] };
const namesOf = (controllers) => controllers.map(({ name }) => name);

test('it runs only if it is named', () => {
  const chosen = (names) => namesOf(chooseControllers(program, names));
  expect(chosen()).toEqual(['usual']);
  expect(chosen(['extra'])).toEqual(['extra']);
  expect(chosen(['extra', 'usual'])).toEqual(['usual', 'extra']);
});

test.each([
  [undefined, ['usual']],
  [{ controllers: { usual: {} } }, ['usual']],
  [{ controllers: { extra: {} } }, ['usual', 'extra']],
])('with the deployment record %j, commands concern themselves with %j', (record, expected) => {
  const deployment = new Deployment(record, readEnvironment({}), 'default');
  expect(namesOf(deployment.concerned(program.controllers))).toEqual(expected);
});

test('a role reads its settings only if it is named', () => {
  const env = readEnvironment({ STEWARD_REGISTRY_MIRRORS: 'malformed' });
  const helmRoleOf = (controllers) => () => configure(steward, { roles: ['helm'], controllers }, env);
  expect(helmRoleOf(undefined)).not.toThrow();
  expect(helmRoleOf(['cluster-extension'])).toThrow('STEWARD_REGISTRY_MIRRORS');
});

test.each(['crds', 'health-checks argocd', 'health-checks flux', 'manifests --image steward'])(
  '%s prints something for it only if it is named',
  async (line) => {
    const run = (...more) => runCommand(steward, [...line.split(' '), ...more], {});
    const about = /cluster-?extension/i;
    expect(await run()).toMatchObject({ code: 0, stdout: expect.not.stringMatching(about) });
    expect(await run('--controllers', 'cluster-extension')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(about),
    });
  },
);
