// Loads the library, and starts the playground.

import { Engine, loadLibrary } from "./engine.js";
import { one } from "./fields.js";
import { Playground } from "./playground.js";

try {
  const engine = new Engine(await loadLibrary());
  const { value: catalogue, problems } = await engine.ask("catalogue", {});
  if (!catalogue) throw new Error(problems[0].message);
  one("#loading").hidden = true;
  one("#playground").hidden = false;
  await new Playground(engine, catalogue).followAddress();
} catch (error) {
  one("#loading").hidden = false;
  one("#loading").textContent = `cfgopt could not be loaded. ${error}`;
}
