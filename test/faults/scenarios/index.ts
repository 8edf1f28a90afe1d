import { controlCalm, controlFaults } from './control.js';
import { market } from './market.js';
import { poison } from './poison.js';
import { freeze, kills, scaling } from './processes.js';
import { cuts, memory, outage, restart } from './server.js';
import { soak } from './soak.js';
import { steps } from './steps.js';
import { controlUnconfirmed, failover, migration, sentinel } from './topology.js';

export const SCENARIOS = [
  kills,
  scaling,
  freeze,
  cuts,
  restart,
  market,
  outage,
  memory,
  sentinel,
  failover,
  migration,
  ...steps,
  poison,
  soak,
  controlCalm,
  controlFaults,
  controlUnconfirmed,
];
