/** The annotations of a resource that owns a Helm release. */

/** If this annotation is `true`, the resource owns its CRDs. Deleting it then deletes them and their resources. */
export const DELETE_CRDS = 'kube-steward.io/delete-crds';
/** This annotation records rejected content, as `<digest of the content> <the API server's error>`. */
export const REJECTED = 'kube-steward.io/rejected';
