import type { Link } from './link.js';

export class SessionCalls {
  constructor(readonly link: Link) {}
}
