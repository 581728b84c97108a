// Unpacks what has been deflated and written in Base64.

/** @param {string} packed Either alphabet will do. @param {number} limit The most bytes to accept. */
export async function unpack(packed, limit = Infinity) {
  const binary = atob(packed.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  let size = 0;
  const limited = new TransformStream({
    transform(/** @type {Uint8Array} */ chunk, controller) {
      size += chunk.length;
      if (size > limit) throw new Error("it is too large");
      controller.enqueue(chunk);
    },
  });
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated.pipeThrough(limited)).text();
}
