/** What the built-in controllers that install Helm releases share in their workflows. It is not public. */
export * from '../../resources/release/annotations.ts';
export { followAll } from './controller.ts';
