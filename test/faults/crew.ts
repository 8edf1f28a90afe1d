import { spawnCli } from '../support/processes.js';

export type Member = ReturnType<typeof spawnCli> & { name: string; pid: number; doomed: boolean };

/** The real processes of one run. */
export class Crew {
  readonly #members: Member[] = [];

  constructor(private readonly env: Record<string, string>) {}

  async start(name: string) {
    const process = spawnCli(['work', name], this.env);
    const member: Member = { ...process, name, pid: process.child.pid as number, doomed: false };
    this.#members.push(member);
    await member.printed(/"msg":"started"/);
    return member;
  }

  /** The processes that should be running. */
  living(name?: string) {
    return this.#members.filter((member) => !member.doomed && (!name || member.name === name));
  }

  end(member: Member, signal: 'SIGKILL' | 'SIGTERM') {
    member.doomed = true;
    return member.stop(signal);
  }

  /** Every line that any process has logged with this message. */
  logged(message: string) {
    const lines = this.#members.flatMap(({ output }) => output.stdout.split('\n'));
    return lines.filter((line) => line.includes(`"msg":"${message}"`));
  }

  /** Nothing restarts a process here, so each must get through a fault by itself. */
  unexpectedExits() {
    return this.living()
      .filter(({ child }) => child.exitCode !== null || child.signalCode !== null)
      .map(({ name, output }) => `${name} exited: ${(output.stdout + output.stderr).slice(-600)}`);
  }

  stop() {
    return Promise.all(this.living().map((member) => this.end(member, 'SIGKILL')));
  }
}
