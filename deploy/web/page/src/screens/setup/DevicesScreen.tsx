import { useEffect, useState } from "preact/hooks";
import { api, type Devices, type Invitation } from "../../api";
import { Button } from "../../components/Button";
import { Problem } from "../../components/Callout";
import { Card } from "../../components/Card";
import { Confirmation } from "../../components/Confirmation";
import { Empty } from "../../components/Empty";
import { Loaded } from "../../components/Loaded";
import { Screen } from "../../components/Screen";
import { dateAndTime } from "../../format";
import { useAction } from "../../hooks/action";
import { useLink } from "../../hooks/live";
import { useResource } from "../../hooks/resource";
import { SETUP } from "./SetupScreen";

/** How often the list is loaded while a code is shown. */
const WATCH_PERIOD_MS = 2000;

export function DevicesScreen() {
  const devices = useResource(api.devices);
  return (
    <Screen title="Paired devices" parent={SETUP}>
      <Loaded resource={devices}>
        {(value) => (
          <div class="columns">
            <DeviceList {...value} onRevoked={devices.reload} />
            {/* A new device has used the code up, so this begins again. */}
            <Pairing key={value.devices.at(-1)?.id} isOpen={value.open} reloadDevices={devices.reload} />
          </div>
        )}
      </Loaded>
    </Screen>
  );
}

function DeviceList({ devices, this_device, onRevoked }: Devices & { onRevoked: () => void }) {
  const { timeZone } = useLink();
  const [toRevoke, setToRevoke] = useState<number>();
  return (
    <Card title="These can use the robot">
      {devices.length === 0 ? (
        <Empty icon="phone" title="No device is paired">
          Only the robot's own computer can open this page.
        </Empty>
      ) : (
        <ul class="list">
          {devices.map(({ id, name, paired }) => (
            <li key={id}>
              <div class="row">
                <div class="grow">
                  <strong>{name}</strong> {id === this_device && <span class="badge tone-good">This device</span>}
                  {paired && <p class="hint">Paired on {dateAndTime(paired, timeZone)}</p>}
                </div>
                <Button label={`Revoke ${name}`} onClick={() => setToRevoke(id)}>
                  Revoke
                </Button>
              </div>
              {toRevoke === id && (
                <Confirmation
                  question={
                    id === this_device
                      ? "Lock yourself out? You will need a new code."
                      : "End this device's access at once?"
                  }
                  answer="End access"
                  kind="danger"
                  onConfirm={() => api.revoke(id).then(onRevoked)}
                  onClose={() => setToRevoke(undefined)}
                />
              )}
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}

function Pairing({ isOpen, reloadDevices }: { isOpen: boolean; reloadDevices: () => void }) {
  const [invitation, setInvitation] = useState<Invitation>();
  const inviting = useAction();

  useEffect(() => {
    if (!invitation) return;
    const watch = setInterval(() => document.hidden || reloadDevices(), WATCH_PERIOD_MS);
    const expiry = setTimeout(() => setInvitation(undefined), invitation.minutes * 60_000);
    return () => {
      clearInterval(watch);
      clearTimeout(expiry);
    };
  }, [invitation]);

  return (
    <Card title="Pair another">
      {!isOpen ? (
        <p class="muted">
          This page is closed to the network. To use it from a phone, run <code>clutch web open</code> on the robot.
        </p>
      ) : (
        <>
          {invitation ? (
            <InvitationDetails {...invitation} />
          ) : (
            <p class="muted">A code pairs one phone or computer on the same network.</p>
          )}
          <Button
            kind={invitation ? "plain" : "primary"}
            icon="plus"
            busy={inviting.isBusy}
            onClick={() => inviting.run(() => api.invite().then(setInvitation))}
          >
            {invitation ? "Get a new code" : "Get a code"}
          </Button>
          <Problem error={inviting.error} />
        </>
      )}
    </Card>
  );
}

function InvitationDetails({ code, links, fingerprint, minutes, qr_svg }: Invitation) {
  return (
    <div class="invitation stack">
      <img src={`data:image/svg+xml,${encodeURIComponent(qr_svg)}`} alt="QR code that pairs a device" />
      <p class="figure" role="status" aria-label="One-time code">
        {code}
      </p>
      <p class="muted">
        Scan this with the other device. Or open <code>{links[0]?.split("#")[0]}</code> there, and type the code. It
        works once, within {minutes} minutes.
      </p>
      <p class="hint">
        The browser warns of the robot's own certificate. Its SHA-256 is <code>{fingerprint}</code>.
      </p>
    </div>
  );
}
