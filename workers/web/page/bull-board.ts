// Runs on Bull Board's page, before its own script. Left alone, Bull Board takes a failed read for "no such queue",
// says nothing when the server is gone, and closes a form that was refused. It has no hook but its requests.

const RETRY_MS = 2000;
/** A connection can stop passing bytes with no error. Writes have no limit, as emptying a queue takes a while. */
const READ_MS = 20_000;

const STYLES = `
.failure { margin: 0 0 12px; padding: 10px 16px; background: #b8402f; color: #fff; overflow-wrap: anywhere }
body > .failure { position: fixed; z-index: 9999; inset: auto 0 0; margin: 0 }
#add-job-form > :has([name="jobOptions"]) { display: none }`;
document.head.append(Object.assign(document.createElement('style'), { textContent: STYLES }));

// The server takes no options for an added job, so their editor is hidden. The form still wants JSON from it.
function clearOptions(): void {
  for (const input of document.querySelectorAll<HTMLInputElement>('[name="jobOptions"]')) input.value = '{}';
}
document.addEventListener('submit', clearOptions, { capture: true });

function alertLine(): HTMLElement {
  const line = Object.assign(document.createElement('p'), { className: 'failure' });
  line.setAttribute('role', 'alert');
  return line;
}

const [inForm, onPage] = [alertLine(), alertLine()];
/** The reads that have failed, and are being tried again. */
const failedReads = new Map<XMLHttpRequest, string>();
/** The warning about a write that got no answer. It stays until the next write. */
let unanswered = '';

function showFailures(): void {
  const [reason] = failedReads.values();
  onPage.textContent = `${unanswered} ${reason ? `${reason}. What is shown may be out of date.` : ''}`.trim();
  if (onPage.textContent) document.body.append(onPage);
  else onPage.remove();
}

function reasonOf({ status, responseText }: XMLHttpRequest): string {
  if (status === 0) return 'The server does not answer';
  try {
    return JSON.parse(responseText).message.replace(/\.$/, '');
  } catch {
    return `The server answered ${status}`;
  }
}

window.XMLHttpRequest = class extends XMLHttpRequest {
  #method = '';
  #url = '';
  readonly #page = location.href;

  constructor() {
    super();
    // Added before Bull Board's own listeners, so these can keep an event from them.
    for (const type of ['error', 'timeout', 'loadend'])
      this.addEventListener(type, (event) => this.#ended(event));
  }

  override open(method: string, url: string | URL): void {
    [this.#method, this.#url] = [method.toUpperCase(), `${url}`];
    super.open(method, url);
  }

  override send(body?: XMLHttpRequestBodyInit | null): void {
    if (this.#method === 'GET') this.timeout = READ_MS;
    super.send(body);
  }

  #ended(event: Event): void {
    if (this.#method === 'GET') this.#readEnded(event);
    else this.#writeEnded(event);
    showFailures();
  }

  /** A failed read is hidden from Bull Board and tried again, so that it keeps what it shows and sees only a slow read. */
  #readEnded(event: Event): void {
    if ((this.status !== 0 && this.status < 500) || location.href !== this.#page) {
      failedReads.delete(this);
      return;
    }
    event.stopImmediatePropagation();
    if (event.type !== 'loadend') return;
    failedReads.set(this, reasonOf(this));
    setTimeout(() => {
      this.open('GET', this.#url);
      this.send();
    }, RETRY_MS);
  }

  #writeEnded(event: Event): void {
    unanswered = '';
    if (this.status >= 200 && this.status < 300) return;
    const form = document.querySelector('[role="dialog"] form');
    if (form && /\/(add|update-data)$/.test(this.#url)) {
      // Bull Board never hears of it, so the form stays open with what was typed.
      event.stopImmediatePropagation();
      inForm.textContent = `${reasonOf(this)}.`;
      form.prepend(inForm);
      inForm.scrollIntoView({ block: 'nearest' });
    } else if (this.status === 0 || !this.getResponseHeader('content-type')?.includes('json')) {
      unanswered = 'The last action got no answer, and may not have been done.';
    }
  }
};
