// JSON requests to the server.

/** `status` is 0 if the server did not answer. `details` is the body of its answer. */
export class RequestError extends Error {
  constructor(message, status, details = {}) {
    super(message);
    Object.assign(this, { status, details });
  }
}

/** Sends a GET, or a POST of `body`, which is FormData or JSON data. Throws `RequestError`. */
export async function requestJson(url, body) {
  const options = { headers: { Accept: "application/json" } };
  if (body instanceof FormData) {
    Object.assign(options, { method: "POST", body });
  } else if (body !== undefined) {
    Object.assign(options, { method: "POST", body: JSON.stringify(body) });
    options.headers["Content-Type"] = "application/json";
  }
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    throw new RequestError("surrevo cannot be reached", 0);
  }
  const isJson = response.headers.get("Content-Type") === "application/json";
  const result = isJson ? JSON.parse(text) : { error: text };
  if (!response.ok) throw new RequestError(result.error, response.status, result);
  return result;
}
