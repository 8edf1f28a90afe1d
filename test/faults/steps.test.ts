import { beforeAll } from 'vitest';
import { startPostgres } from '../support/postgres.js';
import { steps } from './scenarios/steps.js';
import { testShortForms } from './short.js';

// The first start blocks this process for so long that the other scenarios' connections could time out.
beforeAll(async () => (await startPostgres()).stop());

// In a file of their own, as they do their work in the test's process and would hold up the others' producers.
testShortForms(steps);
