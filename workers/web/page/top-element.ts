// <ordertally-top>, which other sites load as /public/top.js. It imports no code, so that it stays small.
import type { PublicList } from '../routes/storefront.js';

type Item = PublicList['items'][number];

const QUERY = ['period', 'by', 'where', 'category', 'group', 'limit', 'currency'];
const TRIES = 3;
const RETRY_MS = 2000;

// A constructed sheet, which a host's content security policy does not take for an inline style.
const sheet = new CSSStyleSheet();
sheet.replaceSync(`
  :host(:not([hidden])) { display: block }
  ol { display: grid; gap: 0.5em; margin: 0; padding: 0; list-style: none }
  a { display: flex; align-items: center; gap: 0.75em; color: inherit; text-decoration: none }
  a[href]:hover bdi { text-decoration: underline }
  span { min-width: 2ch; font-weight: 600; font-variant-numeric: tabular-nums; text-align: end }
  img { flex: none; width: 3em; height: 3em; border-radius: 0.4em; object-fit: cover }
  small { margin-inline-start: auto; text-align: end }
  bdi, small { overflow-wrap: anywhere }
`);

/** An element that the host's styles can reach as `::part(name)`. */
function part<Tag extends keyof HTMLElementTagNameMap>(
  name: string,
  tag: Tag,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  element.part.add(name);
  element.append(...children);
  return element;
}

const isWebAddress = (url: string | undefined): url is string => /^https?:\/\//i.test(url ?? '');

function row(item: Item, rank: number): HTMLElement {
  const { productId, name, url, imageUrl } = item;
  const picture = isWebAddress(imageUrl)
    ? [Object.assign(part('image', 'img'), { loading: 'lazy', alt: '', src: imageUrl })]
    : [];
  for (const image of picture) image.onerror = () => image.remove();
  const label = part('name', 'bdi', name ?? productId);
  const link = part('link', 'a', part('rank', 'span', `${rank}`), ...picture, label);
  if ('sellerId' in item) link.append(part('seller', 'small', item.sellerName ?? item.sellerId));
  if (isWebAddress(url)) link.href = url;
  return part('item', 'li', link);
}

async function readList(url: URL, signal: AbortSignal): Promise<Item[]> {
  for (let tries = 1; ; tries++) {
    const response = await fetch(url, { signal, credentials: 'omit' });
    if (response.ok) return (await response.json()).items;
    if (tries === TRIES || ![429, 503].includes(response.status))
      throw new Error((await response.json()).message);
    // Scattered, so that pages refused together do not return together.
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS * (tries + Math.random())));
  }
}

/** Shows its own children until it has a list with rows, and so also if it gets none. */
class TopElement extends HTMLElement {
  static readonly observedAttributes = ['seller', 'market', 'list', 'product', ...QUERY];
  readonly #root = this.attachShadow({ mode: 'open' });
  #reading: AbortController | undefined;

  constructor() {
    super();
    this.#root.adoptedStyleSheets = [sheet];
    this.#show([]);
  }

  connectedCallback(): void {
    this.attributeChangedCallback();
  }

  attributeChangedCallback(): void {
    this.#reading?.abort();
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    // Attributes that are set together make one read.
    queueMicrotask(async () => {
      if (signal.aborted || !this.isConnected) return;
      const items = await this.#read(signal).catch((error: Error) => {
        if (!signal.aborted) console.warn(`<ordertally-top>: ${error.message}`);
        return [];
      });
      if (!signal.aborted) this.#show(items);
    });
  }

  #path(): string {
    const [seller, product, list] = ['seller', 'product', 'list'].map((name) => this.getAttribute(name));
    if (!seller && !this.hasAttribute('market')) throw new Error('needs the attribute seller or market');
    const owner = seller ? `sellers/${encodeURIComponent(seller)}` : 'market';
    if (!list || list === 'top') return `${owner}/top`;
    if (list === 'trending') return `${owner}/movers`;
    if (list !== 'together') throw new Error('list must be top, trending or together');
    if (!seller || !product) throw new Error('list="together" needs the attributes seller and product');
    return `${owner}/products/${encodeURIComponent(product)}/together`;
  }

  async #read(signal: AbortSignal): Promise<Item[]> {
    const url = new URL(`${this.#path()}?limit=10`, import.meta.url);
    for (const name of QUERY) {
      const value = this.getAttribute(name);
      if (value) url.searchParams.set(name, value);
    }
    return readList(url, signal);
  }

  #show(items: Item[]): void {
    // A mover's own rank is its place among the best sellers, which would number this list out of order.
    const trending = this.getAttribute('list') === 'trending';
    const rows = items.map((item, index) => row(item, trending ? index + 1 : item.rank));
    this.#root.replaceChildren(
      rows.length > 0 ? part('list', 'ol', ...rows) : document.createElement('slot'),
    );
  }
}

if (!customElements.get('ordertally-top')) customElements.define('ordertally-top', TopElement);
