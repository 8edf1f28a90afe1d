// This stands apart from the seller's settings because the browser's page imports it.

/** The currencies whose minor unit in ISO 4217 is not a hundredth. `Intl` follows custom instead, and differs for some. */
const EXCEPTIONS = {
  0: 'BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF',
  3: 'BHD IQD JOD KWD LYD OMR TND',
  4: 'CLF UYW',
};

/** The decimals of a currency's amounts, or `otherwise` for a seller or market that has none. */
export function decimalsOf(currency: string | null | undefined, otherwise: number): number {
  if (!currency || currency === 'XXX') return otherwise;
  return Number(Object.entries(EXCEPTIONS).find(([, codes]) => codes.includes(currency))?.[0] ?? 2);
}
