import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, scratchFolder } from '../ops/run.js';
import { spawnNode } from '../support/processes.js';

const ALLOWED = {
  'cli/commands/up.ts': "import { a } from '../../workers/index.js';",
  'workers/web/routes/a.ts': "import { a } from '../../../shared/votes/read.js';",
  'shared/queues.ts': "import { a } from './people/events.js';",
  'shared/people/deep/er/a.ts': "import { a } from '../../../runtime/redis/lua.js';",
  'shared/rankings/read/a.ts': "import { a } from '../votes/a.js';",
  'shared/shops/shopify/a.ts': "import type { A } from '../../rankings/events.js';",
};
const REFUSED = {
  'cli/b.ts': "import '../test/support/until.js';",
  'workers/b.ts': "await import('../cli/main.js');",
  'shared/client/b.ts': "export * from '../../workers/index.js';",
  'shared/people/deep/b.ts': "import {\n  a,\n} from '../../votes/read.js';",
  'shared/rankings/b.ts': "import { a } from '../shops/a.js';",
  'shared/runtime/jobs/b.ts': "import type { A } from '../../queues.js';",
  'shared/shops/b.ts': "import { a } from '../votes/read.js';",
};

test('the check of imports names each one that runs the wrong way, at any depth', async () => {
  const cwd = scratchFolder();
  for (const [path, text] of Object.entries({ ...ALLOWED, ...REFUSED })) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const { status, stderr } = await spawnNode([join(ROOT, 'scripts/check-imports.js')], {}, { cwd }).ended;
  expect(stderr.match(/^\S+/gm).sort()).toEqual(Object.keys(REFUSED).sort());
  expect(status).toBe(1);
});
