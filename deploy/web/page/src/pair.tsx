// The page for a device that is not paired yet.

import { render } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { api } from "./api";
import { Button } from "./components/Button";
import { Form, TextField } from "./components/Form";
import { useAction } from "./hooks/action";
import { useDraft } from "./hooks/draft";

function Pairing() {
  const { draft, bind } = useDraft({ code: "", name: "" });
  const pairing = useAction();

  useLayoutEffect(() => {
    function takeCodeFromAddress() {
      const code = new URLSearchParams(location.hash.slice(1)).get("code");
      if (code === null) return;
      bind("code").onChange(code);
      history.replaceState(null, "", "/");
    }
    takeCodeFromAddress();
    addEventListener("hashchange", takeCodeFromAddress);
    return () => removeEventListener("hashchange", takeCodeFromAddress);
  }, []);

  async function pair() {
    await api.pair(draft.code.trim(), draft.name.trim());
    location.reload();
  }

  return (
    <main class="pairing">
      <img src="/icon.svg" alt="" width="72" height="72" />
      <h1>Pair this device</h1>
      <p class="muted">Only paired devices can see your robot and give it orders.</p>
      <div class="card">
        <Form action={pairing} onSubmit={pair}>
          <TextField label="Name of this device" placeholder="My phone" required maxLength={60} {...bind("name")} />
          <TextField
            label="One-time code"
            hint="Get one under Set-up on a paired device, or run `clutch web pair` on the robot."
            required
            verbatim
            {...bind("code")}
          />
          <Button type="submit" kind="primary" busy={pairing.isBusy}>
            Pair
          </Button>
        </Form>
      </div>
    </main>
  );
}

render(<Pairing />, document.body);
