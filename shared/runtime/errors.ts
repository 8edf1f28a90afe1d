/** An error whose message is written for the user. */
export class OrdertallyError extends Error {
  override name = 'OrdertallyError';
}

/** One fault in the input. `index` is the event's position when several were sent. */
export interface Issue {
  index?: number;
  field: string;
  message: string;
  /** The values that the field may take, where they depend on what is stored. */
  choices?: string[];
}

export function describeIssue({ index, field, message }: Issue): string {
  return `${index === undefined ? '' : `event ${index}: `}${field ? `${field}: ` : ''}${message}`;
}

const ISSUES_IN_MESSAGE = 10;

/** The input was refused, and nothing was changed. */
export class InvalidInputError extends OrdertallyError {
  override name = 'InvalidInputError';

  constructor(readonly issues: Issue[]) {
    const more = issues.length - ISSUES_IN_MESSAGE;
    const listed = issues.slice(0, ISSUES_IN_MESSAGE).map(describeIssue).join('; ');
    super(more > 0 ? `${listed}; and ${more} more` : listed);
  }
}

/** The error for one bad field. */
export const invalidField = (field: string, message: string): InvalidInputError =>
  new InvalidInputError([{ field, message }]);

/** The request contradicts what is stored. */
export class ConflictError extends OrdertallyError {
  override name = 'ConflictError';
}

/** Redis is away or takes no writes. The request may have arrived all the same; repeating it is safe. */
export class UnavailableError extends OrdertallyError {
  override name = 'UnavailableError';
}

/** Too much of this kind of work is under way. Nothing was done; ask again shortly. */
export class BusyError extends OrdertallyError {
  override name = 'BusyError';
}

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses is an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  if (!(error instanceof Error)) return String(error);
  if (!error.message.startsWith('WRONGTYPE')) return error.message;
  // Redis names no key, only a script's hash. Scripts name theirs (wrong-type.lua), and ioredis knows a command's.
  const { name = 'eval', args = [] } =
    (error as { command?: { name: string; args: unknown[] } }).command ?? {};
  return name.startsWith('eval')
    ? error.message.replace(/ script: \w{40}.*/, '')
    : `WRONGTYPE ${args[0]} holds an unexpected type`;
}
