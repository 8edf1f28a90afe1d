import { SCENARIOS } from './scenarios/index.js';
import { steps } from './scenarios/steps.js';
import { testShortForms } from './short.js';

testShortForms(SCENARIOS.filter((scenario) => !steps.includes(scenario)));
