import { steps } from './scenarios/steps.js';
import { testShortForms } from './short.js';

// In a file of their own, as they do their work in the test's process and would hold up the others' producers.
testShortForms(steps);
