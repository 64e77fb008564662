/** The least that a workflow for each resource can do, if it shows the three steps of a workload's pass. */
import { condition, defineSignal, proxyLocalActivities, setHandler } from '@temporalio/workflow';

const { step } = proxyLocalActivities({ startToCloseTimeout: '10s' });

export async function bare(key) {
  let due = false;
  setHandler(defineSignal('changed'), () => void (due = true));
  for (;;) {
    await condition(() => due);
    due = false;
    for (const isLast of [false, false, true]) await step(isLast && key);
  }
}
