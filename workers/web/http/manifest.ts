import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const require = createRequire(import.meta.url);

export const manifest: { version: string; description: string } = require('ordertally/package.json');

/** The same folder whether this runs from the source or from `dist`. */
export const packageFolder: string = dirname(require.resolve('ordertally/package.json'));
