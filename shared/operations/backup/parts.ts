import { peoplePart } from '../../people/backup.js';
import { sellersPart } from '../../rankings/backup/part.js';
import { rowsPart } from '../../rows/backup.js';
import type { BackupPart } from '../../runtime/backup/part.js';
import { sessionsPart } from '../../sessions/backup.js';
import { shopsPart } from '../../shops/backup.js';
import { articlesPart } from '../../votes/backup.js';

/** Every domain's share of an export, in the order in which they are written and restored. */
export const PARTS: BackupPart[] = [sellersPart, shopsPart, articlesPart, peoplePart, rowsPart, sessionsPart];
