import { createApp, OLD } from '../../support/kpack.ts';

/** A rebased app. `prepare` breaks it first, and returns the repair. */
const rebased =
  (prepare, { status, unwatched, ...options } = {}) =>
  async ({ world, cf }) => {
    const app = await createApp(world, cf, options);
    const repair = await prepare(app, cf);
    await app.rebase(status);
    return { resource: app.image, repair, unwatched };
  };

const answering = (reply) =>
  rebased(
    (app, cf) => {
      let broken = true;
      cf.inject({ match: (call) => broken && app.isPatch(call), reply, times: Infinity });
      return () => (broken = false);
    },
    { unwatched: true },
  );

export const kpackWithoutSettings = {
  what: 'an Image when the CF API is not configured',
  shows: ['Blocked', 'SettingMissing', 'CF_API_HOST'],
  cause: rebased(() => undefined),
};

export const kpack = [
  {
    what: 'an Image that is malformed',
    shows: ['Blocked', 'Malformed', 'status.latestImage'],
    cause: rebased((app) => () => app.rebase(), { status: { latestImage: 5 } }),
  },
  {
    what: 'an Image that names no built image',
    shows: ['Blocked', 'IncompleteImage', 'status.latestImage'],
    cause: rebased((app) => () => app.rebase(), { status: { latestImage: '' } }),
  },
  {
    what: 'an Image whose app is being deployed',
    shows: ['Waiting', 'DeployInProgress', 'share a process type'],
    cause: rebased((app) => () => app.sets[1].delete(), { processes: ['web', 'web'] }),
  },
  {
    what: 'an Image whose app has no container to update',
    shows: ['Blocked', 'AppContainerMissing', 'a container named opi'],
    cause: rebased(
      async (app) => {
        const set = await app.addProcess('web', { containers: [{ name: 'other', image: OLD }] });
        return () => set.patch({ spec: { template: { spec: { containers: [{ name: 'opi', image: OLD }] } } } });
      },
      { processes: [] },
    ),
  },
  {
    what: 'an Image whose droplet does not exist',
    shows: ['Blocked', 'DropletNotFound', 'CF-ResourceNotFound'],
    cause: rebased((app, cf) => (cf.droplets.delete(app.droplet), () => cf.droplets.set(app.droplet, OLD)), {
      unwatched: true,
    }),
  },
  {
    what: 'an Image that the CF API rejects',
    shows: ['Blocked', 'DropletRejected', 'not staged'],
    cause: answering({ status: 422, body: { errors: [{ title: 'CF-UnprocessableEntity', detail: 'not staged' }] } }),
  },
  {
    what: 'an Image while the CF API is down',
    shows: ['Retrying', 'PassFailed', '503'],
    cause: answering({ status: 503 }),
  },
];
