import { api, type Webhook, type WebhookSettings } from "../../api";
import { Button } from "../../components/Button";
import { Problem } from "../../components/Callout";
import { Card } from "../../components/Card";
import { Checkbox, Form, TextField } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { Screen } from "../../components/Screen";
import { useAction } from "../../hooks/action";
import { useDraft } from "../../hooks/draft";
import { useResource } from "../../hooks/resource";
import { notify } from "../../shell/Notice";
import { SETUP } from "./SetupScreen";

const BLANK: WebhookSettings = { url: "", token: "", allow_unencrypted: false };

export function AlertsScreen() {
  const webhook = useResource(api.webhook);
  return (
    <Screen title="Alerts" parent={SETUP}>
      <div class="stack narrow">
        <Loaded resource={webhook}>{(value) => <WebhookForm webhook={value} onSaved={webhook.reload} />}</Loaded>
      </div>
    </Screen>
  );
}

function WebhookForm({ webhook: { settings, has_token, error }, onSaved }: { webhook: Webhook; onSaved: () => void }) {
  const { draft, setDraft, bind } = useDraft(settings ?? BLANK);
  const action = useAction();

  async function save(changed: WebhookSettings | null) {
    await api.setWebhook(changed);
    setDraft({ ...(changed ?? BLANK), token: "" });
    notify(changed ? "Alerts are switched on." : "Alerts are switched off.");
    onSaved();
  }

  async function saveAndTest() {
    await save(draft);
    await api.testWebhook();
    notify("The test was delivered.");
  }

  return (
    <Card
      title="Webhook"
      aside={<span class={`badge tone-${settings ? "good" : "neutral"}`}>{settings ? "On" : "Off"}</span>}
    >
      <p class="muted">
        The robot posts a message to this address when it is done, full or stuck. To get it on your phone, install the
        app ntfy, and subscribe to a topic that nobody can guess.
      </p>
      <Problem error={settings && error} />
      <Form action={action} onSubmit={() => save(draft)}>
        <TextField
          label="Address"
          type="url"
          placeholder="https://ntfy.sh/your-topic"
          required
          verbatim
          {...bind("url")}
        />
        <TextField
          label="Access token"
          hint={
            has_token
              ? "Leave this empty to keep the saved token for the same address."
              : "Leave this empty if the address needs none."
          }
          type="password"
          autocomplete="new-password"
          {...bind("token")}
        />
        {draft.url.startsWith("http:") && (
          <Checkbox
            label="Allow an unencrypted connection"
            hint="Others on the network could then read the alerts and the token."
            {...bind("allow_unencrypted")}
          />
        )}
        <Button type="submit" kind="primary" busy={action.isBusy}>
          Save
        </Button>
        {settings && (
          <div class="buttons">
            <Button disabled={action.isBusy} onClick={() => action.run(saveAndTest)}>
              Send a test
            </Button>
            <Button disabled={action.isBusy} onClick={() => action.run(() => save(null))}>
              Switch off
            </Button>
          </div>
        )}
      </Form>
    </Card>
  );
}
