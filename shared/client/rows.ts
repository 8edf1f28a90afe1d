import type { Link } from './link.js';

export class RowCalls {
  constructor(readonly link: Link) {}
}
