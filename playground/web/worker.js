// Runs the library, where it can take as long as it likes. It gets the compiled module, and then requests.

import { initSync, Library } from "./cfgopt.js";

/** @type {Library|undefined} */
let library;

addEventListener("message", ({ data }) => {
  try {
    if (library) {
      postMessage({ reply: library.answer(data) });
    } else {
      initSync({ module: data });
      library = Library.start();
    }
  } catch (error) {
    postMessage({ crash: String(error) });
  }
});
