/** The exports of each controller file. The bundler replaces this placeholder with the program's own list. */
export const controllerFiles: readonly object[] = [];
