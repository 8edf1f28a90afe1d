import { render } from 'preact';
import { Home } from './home.js';
import { SellerPage } from './seller-page.js';

const [, seller] = /^\/sellers\/([^/]+)$/.exec(location.pathname) ?? [];

// A new link to the same seller differs only in its fragment, for which browsers do not load the page again.
addEventListener('hashchange', () => location.reload());
document.body.replaceChildren();
render(seller ? <SellerPage sellerId={decodeURIComponent(seller)} /> : <Home />, document.body);
