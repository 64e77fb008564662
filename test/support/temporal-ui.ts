import { UiLinks } from '../../workers/temporal/ui.ts';
import { openPage } from './browser.ts';

const INPUT = '[data-testid="input-and-result"] .cm-line';

/** A browser on the world's Temporal UI, for the tests of one file. */
export function useTemporalUi(world) {
  let browser;
  const ui = {
    /** Opens a workflow's latest run. Following a link inside the UI is much quicker than loading the UI again. */
    async open(workflowId, tab) {
      const { runId } = await world.temporal((client) => client.workflow.getHandle(workflowId).describe());
      const url = ui.links.run(workflowId, runId) + (tab ? `/${tab}` : '');
      if (ui.page.url() === 'about:blank') return load(ui.page, url);
      // The detour clears the page, so that nothing of the previous workflow is mistaken for this one.
      await ui.page.locator('main').evaluate(follow, '/import/events');
      await ui.page.locator(INPUT).first().waitFor({ state: 'detached' });
      await ui.page.locator('main').evaluate(follow, url);
    },

    /** What a person sees of a workflow with no click and no scrolling. A notice takes 3 s, so use `eventually`. */
    async firstScreen(workflowId) {
      await ui.open(workflowId);
      return ui.screenText();
    },

    /** The same for the workflow that the page is about to show. The quotes in the input's strings are unescaped. */
    async screenText() {
      // Until the history has loaded, the input's box holds a placeholder.
      await ui.page.locator(INPUT, { hasText: '{' }).first().waitFor();
      return (await ui.page.locator('main').evaluate(textInSight)).replaceAll('\\"', '"');
    },
  };
  beforeAll(async () => {
    browser = await openPage();
    ui.page = browser.page;
    ui.links = new UiLinks(world.stack.temporal.uiUrl, 'default', 'steward');
  });
  afterAll(() => browser?.close());
  return ui;
}

/** The UI's endless animations would keep almost half a core busy. */
async function load(page, url) {
  await page.goto(url);
  await page.addStyleTag({ content: '* { animation: none !important }' });
}

/** Runs in the page. */
function follow(parent, href) {
  const link = parent.appendChild(Object.assign(document.createElement('a'), { href }));
  link.click();
  link.remove();
}

/** Runs in the page. Returns the words that are inside the window, and that nothing covers or clips. */
function textInSight(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  let text = '';
  let lastBlock;
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const block = node.parentElement.closest(':not(span)');
    for (const { 0: word, index } of node.data.matchAll(/\s*\S+\s*/g)) {
      range.setStart(node, index);
      range.setEnd(node, index + word.trimEnd().length);
      const end = [...range.getClientRects()].at(-1);
      if (!end || !document.elementsFromPoint(end.right - 1, end.bottom - 2).includes(block)) continue;
      text += block === lastBlock ? word : `\n${word}`;
      lastBlock = block;
    }
  }
  return text;
}
