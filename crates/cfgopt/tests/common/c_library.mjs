// The functions of C that the tests' programs import, for `scripts/run-wasm.mjs --imports`.

import { writeSync } from "node:fs";

const CONVERSION = /%(0?)(\d*)(?:\.(\d+))?(hh|h|l|)(.)/g;

/**
 * As `%.Nf`, which rounds a tie to even where `toFixed` does not.
 * @param {number} value
 * @param {number} decimals
 * @returns {string}
 */
function fixed(value, decimals) {
  const sign = value < 0 || Object.is(value, -0) ? "-" : "";
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : `${sign}inf`;
  const options = { minimumFractionDigits: decimals, roundingMode: "halfEven", useGrouping: false };
  const exact = Math.abs(value) < 1e21 ? Math.abs(value).toFixed(100) : BigInt(Math.abs(value));
  return sign + new Intl.NumberFormat("en", { ...options, maximumFractionDigits: decimals }).format(exact);
}

/**
 * @param {() => WebAssembly.Exports} exports
 * @returns {WebAssembly.Imports}
 */
export default function imports(exports) {
  /** @type {(address: bigint, size?: bigint) => Buffer} */
  const at = (address, size) =>
    Buffer.from(exports().memory.buffer, Number(address), size ? Number(size) : undefined);
  /** @type {(address: bigint) => string} */
  const text = (address) => at(address).latin1Slice(0, at(address).indexOf(0));

  /** @type {(format: bigint, list: bigint) => string} */
  function formatted(format, list) {
    return text(format).replace(CONVERSION, (_, zero, width, decimals, size, kind) => {
      const word = at(list, 8n);
      list += 8n;
      const [integer, bits] = [word.readBigInt64LE(), { hh: 8, h: 16, "": 32, l: 64 }[size]];
      const conversions = {
        d: () => BigInt.asIntN(bits, integer).toString(),
        u: () => BigInt.asUintN(bits, integer).toString(),
        x: () => BigInt.asUintN(bits, integer).toString(16),
        c: () => word.latin1Slice(0, 1),
        s: () => text(integer),
        f: () => fixed(word.readDoubleLE(), Number(decimals ?? 6)),
      };
      return conversions[kind]().padStart(Number(width), zero || " ");
    });
  }

  /** @type {(format: bigint, list: bigint) => number} */
  const printf = (format, list) => writeSync(1, Buffer.from(formatted(format, list), "latin1"));

  /** @type {(to: bigint, size: bigint, format: bigint, list: bigint) => number} */
  function snprintf(to, size, format, list) {
    const whole = formatted(format, list);
    if (size > 0n) at(to).write(`${whole.slice(0, Number(size) - 1)}\0`, "latin1");
    return whole.length;
  }

  /** @type {(to: bigint, from: bigint) => bigint} */
  function strcpy(to, from) {
    at(to).write(`${text(from)}\0`, "latin1");
    return to;
  }

  /** @type {(a: bigint, b: bigint, size: bigint) => number} */
  const memcmp = (a, b, size) => (size > 0n ? at(a, size).compare(at(b, size)) : 0);

  /** @type {(base: bigint, count: bigint, size: bigint, order: bigint) => void} */
  function qsort(base, count, size, order) {
    const compare = exports().__indirect_function_table.get(Number(order & 0xffffffffn));
    const addresses = Array.from({ length: Number(count) }, (_, index) => base + BigInt(index) * size);
    const sorted = addresses.toSorted((a, b) => Number(compare(a, b)));
    Buffer.concat(sorted.map((address) => at(address, size))).copy(at(base));
  }

  return { env: { printf, vprintf: printf, snprintf, strcpy, memcmp, qsort } };
}
