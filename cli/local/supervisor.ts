import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { OrdertallyError } from '../../shared/runtime/errors.js';

const MAIN = new URL('../main.js', import.meta.url);
const RESTART_PAUSE_MS = 1000;
/** A process gives up on its jobs after 20 s, so one that is still there is hung. */
const KILL_AFTER_MS = 23_000;

/** Runs each process on its own, and starts it again when it ends. */
export class Supervisor {
  readonly #children = new Set<ChildProcess>();
  #stopping = false;

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** Resolves once the process has started. One that ends before that is set up wrongly, and is not restarted. */
  async start(name: string, env: NodeJS.ProcessEnv = {}): Promise<void> {
    const first = this.#fork(name, env);
    const exited = once(first, 'exit');
    const started = await Promise.race([once(first, 'message').then(() => true), exited.then(() => false)]);
    if (!started && !this.#stopping) throw new OrdertallyError(`The ${name} process could not start`);
    void this.#keepRunning(name, env, exited);
  }

  #fork(name: string, env: NodeJS.ProcessEnv): ChildProcess {
    const child = fork(MAIN, ['work', name], {
      env: { ...this.env, ...env },
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    this.#children.add(child);
    return child.once('exit', () => this.#children.delete(child));
  }

  async #keepRunning(name: string, env: NodeJS.ProcessEnv, firstExit: Promise<unknown[]>): Promise<void> {
    for (let exited = firstExit; ; exited = once(this.#fork(name, env), 'exit')) {
      const [status, signal] = await exited;
      await sleep(RESTART_PAUSE_MS);
      if (this.#stopping) return;
      console.error(`The ${name} process ended (${signal ?? `status ${status}`}); starting it again`);
    }
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await Promise.all(
      [...this.#children].map(async (child) => {
        const timer = setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS);
        child.kill('SIGTERM');
        await once(child, 'exit');
        clearTimeout(timer);
      }),
    );
  }
}
