import { Simulator } from '../../../infra/sandbox/simulators/simulator.ts';
import { sweep, useStack } from '../../../infra/testing/index.ts';
import { ticket, voucher } from '../../fixtures/flawed/controller.ts';

/** A booking replaces the one before, unless its key has been seen. */
class Office extends Simulator {
  bookings = [];

  handle({ body }) {
    const booking = JSON.parse(body);
    if (!this.bookings.some(({ key }) => key === booking.key)) this.bookings.push(booking);
    return { status: 204 };
  }
}

const office = new Office();
beforeAll(() => office.listen());
afterAll(() => office.close());

const stack = useStack({
  program: import.meta.resolve('../../fixtures/flawed/main.ts'),
  env: async () => ({ OFFICE_URL: await stack.tap(office.url) }),
});

const scriptWith =
  (bug, controller = ticket) =>
  (name) => {
    const seats = () => office.bookings.filter((booking) => booking.name === name).map(({ seat }) => seat);
    return {
      apply: (seat) => stack.apply(controller, { metadata: { name }, spec: { seat, bug } }),
      state: async () => ({
        booked: seats().at(-1),
        shown: (await stack.handle(controller.kind, { name }).get())?.status?.seat,
      }),
      reached: ({ shown }, seat) => shown === seat,
      artefacts: seats,
    };
  };

test('a sound controller passes, with each fault at each write', async () => {
  const [book, report] = ['POST /', 'PATCH /apis/test.kube-steward.io/v1/tickets/<name>/status'];
  expect(await sweep(stack, scriptWith(undefined), { concurrency: 16 })).toEqual({
    writes: [`create: ${book}`, `create: ${report}`, `change: ${book}`, `change: ${report}`],
    tried: 20,
    missed: 0,
  });
}, 240_000);

test.each([
  ['ignores an error', 'failed', /write 1 \(POST \/\) failed before it took effect\s+the state is\s+\{"shown":1\}/],
  ['repeats a booking', 'unanswered', /its reply was lost\s+more than one artefact was made for 1/],
  ['remembers in memory', 'killed', /then the worker died\s+more than one artefact was made for 1/],
  ['reports the latest spec', 'changed', /the object was changed\s+the state is\s+\{"booked":1,"shown":3\}/],
  ['hangs up on a write', 'recreated', /deleted and recreated\s+the state is\s+\{"booked":\d,"shown":3\}/],
])(
  'one that %s is caught by the fault "%s"',
  async (bug, fault, finding) => {
    // A wrong state is given all of this time to come right.
    const timeout = fault === 'killed' ? 60_000 : 15_000;
    await expect(sweep(stack, scriptWith(bug), { faults: [fault], timeout })).rejects.toThrow(finding);
  },
  240_000,
);

test('a step that is run again because its recover finds nothing is caught, although the office ignores it', async () => {
  await expect(sweep(stack, scriptWith('recovers nothing', voucher), { faults: ['unanswered'] })).rejects.toThrow(
    /^2 of 10 reruns failed.*\n.*write 2 \(POST \/\) .*\s+the step "book \d" took effect twice: POST \//,
  );
});

test('a rule that is broken on the way to the right state is caught by the invariant', async () => {
  const bookedOnce = (name) => ({
    ...scriptWith('repeats a booking')(name),
    artefacts: undefined,
    invariant() {
      if (office.bookings.filter((one) => one.name === name).length > 1) throw new Error('it was booked twice');
    },
  });
  await expect(sweep(stack, bookedOnce, { faults: ['unanswered'], stages: ['create'] })).rejects.toThrow(
    /^\d of 2 reruns failed[^]*write 1 \(POST \/\) .*\s+it was booked twice/,
  );
});

test('a step without recover may end by asking a person, but only after a fault at its own write', async () => {
  const report = await sweep(stack, scriptWith(undefined, voucher), {
    faults: ['failed', 'unanswered'],
    concurrency: 16,
  });
  expect(report).toMatchObject({ tried: 20, unknown: 4 });
});

test('a scenario that cannot show anything is refused', async () => {
  const counting = (name) => {
    const scenario = scriptWith(undefined)(name);
    let looks = 0;
    return { ...scenario, state: async () => ({ ...(await scenario.state()), looks: looks++ }) };
  };
  await expect(sweep(stack, counting, { timeout: 10_000 })).rejects.toThrow(/without any fault.*keeps changing/);
  await expect(sweep(stack, counting, { faults: ['flood'] })).rejects.toThrow('faults: expected some of failed,');
  await expect(sweep(stack, counting, { stages: [] })).rejects.toThrow('stages: expected some of create,');
  await expect(sweep(stack, counting, { sample: 0 })).rejects.toThrow('sample: expected at least 1, got 0');
});
