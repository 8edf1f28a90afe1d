import { render } from 'preact';
import { Home } from './home.js';
import { SalesPage } from './sales-page.js';

const [, seller] = /^\/sellers\/([^/]+)$/.exec(location.pathname) ?? [];

// A new link to the same seller differs only in its fragment, for which browsers do not load the page again.
addEventListener('hashchange', () => location.reload());
document.body.replaceChildren();
render(
  location.pathname === '/' ? <Home /> : <SalesPage sellerId={seller && decodeURIComponent(seller)} />,
  document.body,
);
