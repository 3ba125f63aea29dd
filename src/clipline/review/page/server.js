// Talking to clipline. Addresses are relative, so each carries the page's token.

/** A GET, or with a body a POST. */
export async function ask(address, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(address, body && post)).json();
}

/** A refusal is thrown with the server's own words. */
export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("clipline does not answer; see your terminal");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `clipline answered “${response.statusText}”; see your terminal`);
}

export const stillAddress = (clip, moment) => `still/${clip}/${moment}`;

// The server knows the overlap. It is here so that the address changes with it.
export const previewAddress = (clip, choice) => `preview/${clip}/${choice.after}?overlap=${choice.overlapSeconds}`;
