// The page for a paired device.

import { render } from "preact";
import { LiveProvider } from "./hooks/live";
import { Shell } from "./shell/Shell";

render(
  <LiveProvider>
    <Shell />
  </LiveProvider>,
  document.body,
);
