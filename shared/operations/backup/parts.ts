import type { BackupPart } from '../../runtime/backup/part.js';

/** Every domain's share of an export, in the order in which they are written and restored. */
export const PARTS: BackupPart[] = [];
