// Has the server make previews before they are wanted, one at a time.

const asked = new Set();
let wanted = [];
let isWorking = false;

/** Replaces the earlier wishes. The most urgent address comes first. */
export async function makeAhead(addresses) {
  wanted = addresses;
  if (isWorking) return;
  isWorking = true;
  for (let next; (next = wanted.find((address) => !asked.has(address))); ) {
    asked.add(next);
    await fetch(next, { method: "HEAD" }).catch(() => {}); // a failure is reported when it is played
  }
  isWorking = false;
}
