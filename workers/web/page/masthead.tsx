import type { ComponentChildren, VNode } from 'preact';
import { token } from './api.js';

interface Props {
  title: string;
  subtitle: ComponentChildren;
  children?: ComponentChildren;
}

export function Masthead({ title, subtitle, children }: Props): VNode {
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
