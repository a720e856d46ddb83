// Forms, and their labelled fields.

import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useId } from "preact/hooks";
import type { Action } from "../hooks/action";
import type { Binding } from "../hooks/draft";
import { Problem } from "./Callout";
import { Words } from "./Words";

interface FormProps {
  action: Action;
  onSubmit: () => Promise<unknown>;
  children: ComponentChildren;
}

export function Form({ action, onSubmit, children }: FormProps) {
  function submit(event: Event) {
    event.preventDefault();
    if (!action.isBusy) void action.run(onSubmit);
  }
  return (
    <form class="stack" onSubmit={submit}>
      {children}
      <Problem error={action.error} />
    </form>
  );
}

interface Labelled {
  label: string;
  hint?: string;
}

interface FieldProps extends Labelled {
  children: (attributes: { id: string; "aria-describedby"?: string }) => ComponentChildren;
}

/** A label and a hint, for the control that `children` makes. */
export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": hint && `${id}-hint` })}
      {hint && (
        <p class="hint" id={`${id}-hint`}>
          <Words text={hint} />
        </p>
      )}
    </div>
  );
}

type InputProps = Pick<
  InputHTMLAttributes,
  "required" | "placeholder" | "maxLength" | "min" | "max" | "step" | "autocomplete"
>;

interface TextFieldProps extends Labelled, Binding<string>, InputProps {
  type?: "text" | "password" | "url" | "time" | "number";
  /** For a code or an address, which the keyboard must not correct. */
  verbatim?: boolean;
}

export function TextField({ label, hint, onChange, verbatim, type = "text", ...input }: TextFieldProps) {
  const keyboard = verbatim && ({ autocapitalize: "off", autocomplete: "off", spellcheck: false } as const);
  return (
    <Field label={label} hint={hint}>
      {(attributes) => (
        <input
          type={type as "text"}
          onInput={(event) => onChange(event.currentTarget.value)}
          {...attributes}
          {...keyboard}
          {...input}
        />
      )}
    </Field>
  );
}

export function Checkbox({ label, hint, value, onChange }: Labelled & Binding<boolean>) {
  const id = useId();
  return (
    <div class="checkbox">
      <label>
        <input
          type="checkbox"
          checked={value}
          aria-describedby={hint && id}
          onChange={(event) => onChange(event.currentTarget.checked)}
        />
        {label}
      </label>
      {hint && (
        <p class="hint" id={id}>
          {hint}
        </p>
      )}
    </div>
  );
}
