#!/usr/bin/env node
// Runs a WASI program under Node 20 or later, on a stack that is large enough for deep recursion:
//
//     scripts/run-wasm.mjs [--imports HOST.mjs] PROGRAM.wasm [ARG...]
//
// The default export of HOST.mjs gives the program's other imports. It is called with a function that gives
// the program's exports, once that is running.

import { Console } from "node:console";
import { readFileSync, writeFileSync } from "node:fs";
import { Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Worker, isMainThread, workerData } from "node:worker_threads";

const STACK_MEGABYTES = 1024;

/**
 * Node would take an address in the upper half of memory for a negative number.
 * @param {import("node:wasi").WASI} wasi
 * @returns {WebAssembly.ModuleImports}
 */
function system(wasi) {
  /** @type {(arg: number | bigint) => number | bigint} */
  const unsigned = (arg) => (typeof arg === "number" ? arg >>> 0 : arg);
  const calls = Object.entries(wasi.wasiImport);
  return Object.fromEntries(calls.map(([name, call]) => [name, (...args) => call(...args.map(unsigned))]));
}

/**
 * A worker's own streams would write only once the program has ended.
 * @param {number} descriptor
 * @returns {Writable}
 */
function direct(descriptor) {
  return new Writable({ write: (chunk, _, done) => done(writeFileSync(descriptor, chunk)) });
}

/**
 * @param {string[]} args the file of the program, and its arguments
 * @param {string | undefined} host
 * @returns {Promise<number>} its exit status
 */
async function run(args, host) {
    globalThis.console = new Console(direct(1), direct(2));
  const { WASI } = await import("node:wasi");
  const wasi = new WASI({ version: "preview1", args, env: process.env, returnOnExit: true });
  const imports = host ? (await import(pathToFileURL(host).href)).default(() => instance.exports) : {};
  const module = new WebAssembly.Module(readFileSync(args[0]));
  /** @type {WebAssembly.Instance} */
      const instance = new WebAssembly.Instance(module, {
    env: {},
    ...imports,
    wasi_snapshot_preview1: system(wasi),
  });
  return wasi.start(instance);
}

if (isMainThread) {
  const args = process.argv.slice(2);
  const host = args[0] === "--imports" ? args.splice(0, 2)[1] : undefined;
  if (args.length === 0) {
    console.error("usage: run-wasm.mjs [--imports HOST.mjs] PROGRAM.wasm [ARG...]");
    process.exit(2);
  }
    // With these calls, Node 20 can crash in a call of WASI once the program's memory has grown.
  setFlagsFromString("--no-turbo-fast-api-calls");
    // If Node passed on the worker's streams, it would stop pipes from blocking, and warn that WASI is new.
  const options = { resourceLimits: { stackSizeMb: STACK_MEGABYTES }, stdout: true, stderr: true };
  const worker = new Worker(new URL(import.meta.url), { ...options, workerData: { args, host } });
  worker.on("error", (error) => console.error(error.name === "RuntimeError" ? error.stack : `${error}`));
  worker.on("exit", (status) => (process.exitCode = status));
} else {
  process.exitCode = await run(workerData.args, workerData.host);
}
