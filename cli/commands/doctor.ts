import { Command } from 'commander';
import { diagnose, type Finding } from '../../shared/operations/doctor.js';
import { acknowledgeLoss } from '../../shared/runtime/redis/loss.js';
import { connected } from '../connect.js';
import { printable } from '../terminal.js';

function describe({ level, check, node, found, mend }: Finding): string {
  const head = `${level.padEnd(9)}${check.padEnd(13)}`;
  const line = head + printable(node ? `${node}: ${found}` : found);
  return mend ? `${line}\n${' '.repeat(head.length)}${mend}` : line;
}

export const command = new Command('doctor')
  .description('check Redis and the row source, and say how to fix them; exits with 1 on a problem')
  .option('--json', 'print JSON')
  .option('--acknowledge', 'first clear the report that Redis lost data')
  .action(({ json, acknowledge }: { json?: true; acknowledge?: true }) =>
    connected(async ({ store, config }) => {
      if (acknowledge) await store.write(() => acknowledgeLoss(store));
      const findings = await diagnose(store, config);
      console.log(json ? JSON.stringify(findings) : findings.map(describe).join('\n'));
      if (findings.some(({ level }) => level === 'problem')) process.exitCode = 1;
    }),
  );
