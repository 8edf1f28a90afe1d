const RESERVED = /[%:{}]/g;

/** Makes an id safe inside a key or channel name. */
export const encodeId = (id: string): string => id.replace(RESERVED, encodeURIComponent);

/** Makes a text match only itself in a pattern of keys or channels. */
export const escapeGlob = (text: string): string => text.replace(/[\\*?[\]]/g, '\\$&');

/** How keys, queues and channels are named in one installation. */
export class Keyspace {
  constructor(
    readonly prefix: string,
    readonly hashTags: boolean,
  ) {}

  /** What goes before each key of a group that scripts change together, such as `votes`. */
  group(name: string): string {
    return this.hashTags ? `${this.prefix}{${name}}` : this.prefix;
  }

  /** A key of the fleet's own bookkeeping. */
  internal(name: string): string {
    return `${this.prefix}ordertally:${name}`;
  }

  get queuePrefix(): string {
    return `${this.prefix}${this.hashTags ? '{bull}' : 'bull'}`;
  }
}
