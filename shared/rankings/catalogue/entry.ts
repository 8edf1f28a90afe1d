export { type Label, labelOf, readDetails as readEntry, writeDetails as writeEntry } from '../products.js';
