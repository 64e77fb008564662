/** The exports of each file of controllers. This is a placeholder: the bundler replaces it with the program's own list. */
export const controllerFiles: readonly object[] = [];
