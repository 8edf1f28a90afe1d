import type { Link } from './link.js';

export class VoteCalls {
  constructor(readonly link: Link) {}
}
