// The HTTP API, as the user who has signed in. The token lasts as long as the tab.

const tokenKey = "penstock.token";

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string | null} token */
export function setToken(token) {
  if (token) sessionStorage.setItem(tokenKey, token);
  else sessionStorage.removeItem(tokenKey);
}

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;

/**
 * Returns a successful response. When a login has lapsed, the window is told "lapsed".
 * @param {string} path
 * @param {RequestInit & { headers?: Record<string, string> }} options
 */
export async function call(path, options = {}) {
  const token = sessionStorage.getItem(tokenKey);
  const headers = { ...options.headers, "X-Requested-With": "console", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Refusal(0, "The broker does not answer. Is it running?");
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== "/v1/session") window.dispatchEvent(new Event("lapsed"));
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error ?? `The broker answered with status ${response.status}.`);
}

/** @type {(path: string, signal?: AbortSignal) => Promise<any>} */
export const get = async (path, signal) => (await call(path, { signal })).json();

/**
 * Parses JSON so that writing it again keeps every digit of its numbers.
 * @param {string} text
 */
export const parseExactly = (text) =>
  JSON.parse(text, (_, value, context) => (typeof value === "number" && context?.source && String(value) !== context.source ? JSON.rawJSON?.(context.source) : value));

/**
 * Yields a response's lines as they come. Leaving early ends the request.
 * @param {Response} response
 */
export async function* lines(response) {
  const reader = /** @type {NonNullable<Response["body"]>} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = "", piece; !(piece = await reader.read()).done; ) {
      const whole = (rest + piece.value).split("\n");
      rest = whole.pop() ?? "";
      yield* whole;
    }
  } finally {
    reader.cancel().catch(() => {}); // it has failed already, and said so
  }
}

/**
 * @param {string} sql
 * @param {number} limit
 * @param {AbortSignal} signal
 * @returns {Promise<Result>}
 */
export async function query(sql, limit, signal) {
  /** @type {Result} */
  const result = { columns: [], rows: [], more: false };
  for await (const line of lines(await call("/v1/sql?format=rows", { method: "POST", body: sql, signal }))) {
    const parsed = parseExactly(line);
    if (parsed.error) throw new Refusal(200, parsed.error);
    if (parsed.columns) result.columns = parsed.columns;
    else if ((result.more = result.rows.length === limit)) break;
    else result.rows.push(parsed.map((/** @type {unknown} */ value) => (value === null || typeof value === "string" ? value : JSON.stringify(value))));
  }
  return result;
}
