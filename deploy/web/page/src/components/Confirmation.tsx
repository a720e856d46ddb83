import type { ComponentChildren } from "preact";
import { useAction } from "../hooks/action";
import { useFocusWhileOpen } from "../hooks/focus";
import { Button } from "./Button";
import { Form } from "./Form";

interface Props {
  question: string;
  /** The words on the button that agrees. */
  answer: string;
  kind?: "primary" | "danger";
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
  children?: ComponentChildren;
}

/** A question that opens in place. The page has no dialogs, since they would cover Stop. */
export function Confirmation({ question, answer, kind = "primary", onConfirm, onClose, children }: Props) {
  const action = useAction();
  const element = useFocusWhileOpen<HTMLDivElement>();
  return (
    <div
      class="inset"
      role="group"
      aria-label={question}
      tabIndex={-1}
      ref={element}
      onKeyDown={(event) => event.key === "Escape" && onClose()}
    >
      <Form action={action} onSubmit={() => onConfirm().then(onClose)}>
        <strong>{question}</strong>
        {children}
        <div class="buttons">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" kind={kind} busy={action.isBusy}>
            {answer}
          </Button>
        </div>
      </Form>
    </div>
  );
}
