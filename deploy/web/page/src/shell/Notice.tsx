// A short message above the Stop button, such as an order's receipt.

import { useEffect } from "preact/hooks";
import { TONE_ICONS, type Tone } from "../components/Callout";
import { Icon } from "../components/Icon";
import { Words } from "../components/Words";
import { createStore } from "../hooks/store";

/** How long it stays. A refusal has more to read. */
const LIFETIME_MS = { good: 5000, warning: 15_000 } satisfies Partial<Record<Tone, number>>;

type NoticeTone = keyof typeof LIFETIME_MS;

const current = createStore<{ text: string; tone: NoticeTone } | undefined>(undefined);

export function notify(text: string, tone: NoticeTone = "good") {
  current.set({ text, tone });
}

export const clearNotice = () => current.set(undefined);

export function Notice() {
  const notice = current.use();
  useEffect(() => {
    if (!notice) return;
    const timer = setTimeout(clearNotice, LIFETIME_MS[notice.tone]);
    return () => clearTimeout(timer);
  }, [notice]);

  return (
    <div role="status" aria-label="Notice">
      {notice && (
        <p class="notice">
          <Icon name={TONE_ICONS[notice.tone]} />
          <span>
            <Words text={notice.text} />
          </span>
        </p>
      )}
    </div>
  );
}
