// To be deleted once nothing asks.
export async function forgetSplits(..._: unknown[]): Promise<void> {}
