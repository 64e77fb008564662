import { chooseControllers } from '../../../workers/program/program.ts';

test('a controller that is opted into runs only if it is named', () => {
  const program = { controllers: [{ name: 'usual' }, { name: 'extra', optIn: true }] };
  const chosen = (names) => chooseControllers(program, names).map(({ name }) => name);
  expect(chosen()).toEqual(['usual']);
  expect(chosen(['extra'])).toEqual(['extra']);
  expect(chosen(['extra', 'usual'])).toEqual(['usual', 'extra']);
});
