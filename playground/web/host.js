// What the library calls while it is at work in a worker.

const decoder = new TextDecoder();

/** @param {Uint8Array} bytes */
export function printed(bytes) {
  postMessage({ printed: decoder.decode(bytes, { stream: true }) });
}

/** @param {string} message */
export function panicked(message) {
  postMessage({ crash: message });
}
