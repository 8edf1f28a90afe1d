import type { BackupProgress, Contents } from '../shared/client/index.js';
import { Progress } from './progress.js';

const STAGES = { exporting: 'Exporting', checking: 'Checking', restoring: 'Restoring' };

/** Runs an export or a restore with its progress shown, and gives what the file holds, such as `sellers: 2, rows: 1`. */
export async function followBackup(
  work: (onProgress: (progress: BackupProgress) => void) => Promise<Contents>,
): Promise<string> {
  const progress = new Progress();
  try {
    const contents = await work(({ stage, done, total }) => progress.show(STAGES[stage], done, total));
    const counts = Object.entries(contents).map(([part, count]) => `${part}: ${count.toLocaleString('en')}`);
    return counts.join(', ') || 'nothing';
  } finally {
    progress.stop();
  }
}
