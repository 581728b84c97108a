// The page that `--emit html` writes: the viewer, on a trace that is in the page. The address has the place.

/** @import {Data, Figure} from "./trace.js" */
import { themeButton } from "./dom.js";
import { unpack } from "./packing.js";
import { Trace } from "./trace.js";
import { mainFunction, Viewer } from "./viewer.js";

/** @type {{data: Data, figures: (Figure|null)[]}} */
const contents = JSON.parse(await unpack(document.getElementById("data")?.textContent ?? ""));
const pageTrace = new Trace(contents.data, async (index) => contents.figures[index]);
const pageViewer = new Viewer(({ func, step }) => history.pushState(null, "", `#${func}/${step}`));

function followAddress() {
  const [func = mainFunction(pageTrace), step = 0] = location.hash.match(/\d+/g)?.map(Number) ?? [];
  pageViewer.show(pageTrace, { func, step });
}

const pageToolbar = pageViewer.element.querySelector(".toolbar");
pageToolbar?.prepend(...document.getElementsByTagName("h1"));
pageToolbar?.append(themeButton());
document.body.append(pageViewer.element);
addEventListener("popstate", followAddress);
followAddress();
