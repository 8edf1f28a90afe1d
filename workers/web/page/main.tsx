import { render } from 'preact';
import { Home } from './home.js';
import { SalesPage } from './sales-page.js';

// A new link to the same seller differs only in its fragment, for which browsers do not load the page again.
addEventListener('hashchange', () => location.reload());
document.body.replaceChildren();
render(location.pathname === '/' ? <Home /> : <SalesPage />, document.body);
