import { api, type Mqtt, type MqttSettings } from "../../api";
import { Button } from "../../components/Button";
import { Problem } from "../../components/Callout";
import { Card } from "../../components/Card";
import { Checkbox, Field, Form, TextField } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { Screen } from "../../components/Screen";
import { useAction } from "../../hooks/action";
import { useDraft } from "../../hooks/draft";
import { useLink } from "../../hooks/live";
import { usePolling } from "../../hooks/polling";
import { useResource } from "../../hooks/resource";
import { notify } from "../../shell/Notice";
import { SETUP } from "./SetupScreen";

const TIMING = { periodMs: 1000, maxAgeMs: 4000 };
const usualPort = (tls: boolean) => (tls ? 8883 : 1883);
const BLANK: MqttSettings = {
  host: "",
  port: usualPort(true),
  tls: true,
  authority: "",
  allow_unencrypted: false,
  username: "",
  password: "",
  robot_name: "robot",
  accept_orders: false,
};

export function HomeAssistantScreen() {
  const mqtt = useResource(() => api.mqtt());
  const isLive = useLink().status === "live";
  const polled = usePolling(api.mqtt, TIMING).value;
  const connection = isLive ? polled : undefined;
  return (
    <Screen title="Home Assistant" parent={SETUP}>
      <div class="stack narrow">
        <Card title="MQTT broker" aside={connection && <ConnectionBadge {...connection} />}>
          <p class="muted">Give the broker that Home Assistant uses. It then finds the robot by itself.</p>
          <Problem error={connection?.settings && connection.error} />
          <Loaded resource={mqtt}>{(value) => <BrokerForm mqtt={value} onSaved={mqtt.reload} />}</Loaded>
        </Card>
      </div>
    </Screen>
  );
}

function ConnectionBadge({ settings, connected }: Mqtt) {
  const [text, tone] = !settings
    ? ["Off", "neutral"]
    : connected
      ? ["Connected", "good"]
      : ["Not connected", "warning"];
  return (
    <span class={`badge tone-${tone}`} role="status">
      {text}
    </span>
  );
}

const toDraft = (settings: MqttSettings) => ({ ...settings, port: String(settings.port), password: "" });

function BrokerForm({ mqtt: { settings, has_password }, onSaved }: { mqtt: Mqtt; onSaved: () => void }) {
  const { draft, setDraft, bind } = useDraft(toDraft(settings ?? BLANK));
  const action = useAction();

  async function save(changed: MqttSettings | null) {
    await api.setMqtt(changed);
    setDraft(toDraft(changed ?? BLANK));
    notify(changed ? "The broker is saved." : "MQTT is switched off.");
    onSaved();
  }

  function setTls(tls: boolean) {
    const isUsual = Number(draft.port) === usualPort(draft.tls);
    setDraft({ ...draft, tls, port: isUsual ? String(usualPort(tls)) : draft.port });
  }

  return (
    <Form action={action} onSubmit={() => save({ ...draft, host: draft.host.trim(), port: Number(draft.port) })}>
      <div class="pair">
        <TextField label="Host" placeholder="homeassistant.local" required verbatim {...bind("host")} />
        <TextField label="Port" type="number" min={1} max={65535} required {...bind("port")} />
      </div>
      <TextField label="User name" verbatim {...bind("username")} />
      <TextField
        label="Password"
        hint={has_password ? "Leave this empty to keep the saved password for the same broker and user." : undefined}
        type="password"
        autocomplete="new-password"
        {...bind("password")}
      />
      <Checkbox label="Encrypt the connection (TLS)" value={draft.tls} onChange={setTls} />
      {!draft.tls && (
        <Checkbox
          label="Allow an unencrypted connection"
          hint="Others on the network could then read the password and see the pictures."
          {...bind("allow_unencrypted")}
        />
      )}
      <Checkbox
        label="Accept orders from the broker"
        hint="Anyone who can write to the broker can then start the robot. A stop is always accepted."
        {...bind("accept_orders")}
      />
      <details>
        <summary>More settings</summary>
        <div class="stack">
          <TextField
            label="Robot's name"
            hint="It is part of each topic. Give each robot its own."
            maxLength={40}
            verbatim
            {...bind("robot_name")}
          />
          <Field
            label="Certificate authority"
            hint="If your broker has its own authority, paste its certificate in PEM form."
          >
            {(attributes) => (
              <textarea
                {...attributes}
                rows={4}
                spellcheck={false}
                value={draft.authority}
                onInput={(event) => bind("authority").onChange(event.currentTarget.value)}
              />
            )}
          </Field>
        </div>
      </details>
      <div class="buttons">
        {settings && (
          <Button disabled={action.isBusy} onClick={() => action.run(() => save(null))}>
            Switch off
          </Button>
        )}
        <Button type="submit" kind="primary" busy={action.isBusy}>
          Save
        </Button>
      </div>
    </Form>
  );
}
