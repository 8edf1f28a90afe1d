/** The small parts that several pages use. */
import type { ComponentChildren, ComponentProps, VNode } from 'preact';
import { type ApiError, token } from './api.js';
import type { Listing } from './figures.js';

export const Button = (props: ComponentProps<'button'>): VNode => (
  <button type="button" class="button" {...props} />
);

type Titled = { title: string; children?: ComponentChildren };

export function Masthead({ title, subtitle, children }: Titled & { subtitle: ComponentChildren }): VNode {
  const logo = <img src="/assets/icon.svg" alt="ordertally" width="44" height="44" />;
  return (
    <header class="masthead">
      {/* The list of sellers is the operator's. */}
      {token ? logo : <a href="/">{logo}</a>}
      <div>
        <h1>
          <bdi>{title}</bdi>
        </h1>
        <p>{subtitle}</p>
      </div>
      {children}
    </header>
  );
}

/** A card that is shown in place of data. */
export function Notice({ title, alert, children }: Titled & { alert?: boolean }): VNode {
  return (
    <section class={alert ? 'card notice alert' : 'card notice'} role={alert ? 'alert' : 'status'}>
      <svg viewBox="0 0 48 48" aria-hidden="true">
        <path d={alert ? 'M24 14v12M24 33v.5' : 'M16 32v-8M24 32V16M32 32v-4'} />
      </svg>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

const INCOMPLETE: Record<NonNullable<Listing['incomplete']>, string> = {
  retention: 'Some days are too old to be kept, so their sales are missing. All time has them.',
  orders: 'Some older sales are kept only as sums, without their orders.',
  filling: 'Past sales are still being added up. The page will fill in by itself.',
  damaged: 'A seller whose stored data is damaged is left out.',
  loss: 'Stored data was lost, so sales may be missing until they are sent again.',
};

export function Incomplete({ of }: { of: Pick<Listing, 'incomplete' | 'previousFrom'> }): VNode | null {
  if (!of.incomplete) return null;
  return (
    <p class="warning" role="status">
      <b>These figures{of.previousFrom && ', or those they are compared with,'} are incomplete.</b>{' '}
      {INCOMPLETE[of.incomplete]}
    </p>
  );
}

function explain({ status, message, temporary, field }: ApiError): [title: string, advice: string] {
  if (temporary) {
    // Only the operator can do anything about the cause.
    const cause = status === 503 && !token ? `${message}. ` : '';
    return ['The figures are out of reach', `${cause}This page keeps trying, and will fill in by itself.`];
  }
  if (field === 'period') {
    return ['Those dates cannot be shown', 'Check the years, and choose dates at most ten years apart.'];
  }
  if (status === 400) return ['That cannot be shown', message];
  if (status === 404) return ['Not found', message];
  if (token) return [message, 'Ask whoever sent it for a new link.'];
  return [
    'This page is private',
    'Open it with the whole link that you were sent, or sign in as the operator.',
  ];
}

export function ErrorNotice({ error }: { error: ApiError }): VNode {
  const [title, advice] = explain(error);
  return (
    <Notice title={title} alert>
      <p>{advice}</p>
    </Notice>
  );
}
