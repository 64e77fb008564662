// Written by "npm run generate".
console.log(`Usage: steward [options] [command]

Kubernetes controllers that give every resource a durable Temporal workflow

Options:
  -V, --version                      output the version number
  -h, --help                         display help for command

Commands:
  run [options]                      run the controllers until SIGTERM, then
                                     drain
  plan [options] [resource...]       show what a pass would do now, or after
                                     kubectl apply, and change nothing
  crds [options]                     print the CRDs, for a cluster that does not
                                     have the upstream projects' CRDs
  manifests [options]                print the CRDs, ServiceAccounts, RBAC and
                                     Deployments that run this program; contacts
                                     no cluster
  health-checks [options] <tool>     print health checks, as a patch for Argo
                                     CD's ConfigMap argocd-cm or for a Flux
                                     Kustomization
  prebuild <file>                    bundle the workflows into a file for
                                     STEWARD_WORKFLOW_BUNDLE, which saves
                                     seconds at each start
  doctor [options]                   check everything that the controllers
                                     depend on, and say how to fix problems;
                                     changes nothing
  get [options] [resource...]        list resources with their phase, and their
                                     last and next pass; by default, all of them
  describe [options] <resource...>   explain a resource's state: what it is
                                     waiting for, and which step is running
  history [options] <resource...>    show a resource's past passes: when and why
                                     each ran, its steps and its outcome
  wait [options] [resource...]       wait until resources, as they are now, have
                                     converged or are blocked; forces no pass
  reconcile [options] [resource...]  force a pass, wait for it, and report its
                                     outcome in the exit code
  suspend [options] [resource...]    stop a resource's passes; cleanup still
                                     runs if it is deleted
  resume [options] [resource...]     end a suspension, wait for a pass, and
                                     report its outcome in the exit code
  approve [options] <resource...>    show the change for which a resource awaits
                                     approval, and ask whether to approve it
  resolve [options] <resource...>    say whether a step whose outcome is unknown
                                     took effect; without a flag, list such
                                     steps
  rollout                            follow, approve, pause or resume the
                                     rollout of a ChangePolicy
  uninstall [options]                after you stop the controllers, remove
                                     their finalizers and end their workflows,
                                     in every namespace
  completion <shell>                 print the script that completes this
                                     command in a shell
  catalog                            find operators in the cluster's catalogs
  sandbox [options]                  run Kubernetes, Temporal and Steward on
                                     this machine, with examples, until Ctrl-C
  init [options] <folder>            write a new project with a controller, its
                                     tests and a Dockerfile
  dev [options] [file]               run your own program on a local Kubernetes
                                     and Temporal, and reload it on save, until
                                     Ctrl-C
  help [command]                     display help for command`);
