import type { ComponentChildren } from "preact";
import type { Resource } from "../hooks/resource";
import { Button } from "./Button";
import { Callout } from "./Callout";
import { Words } from "./Words";

interface Props<T> {
  resource: Resource<T>;
  children: (value: T) => ComponentChildren;
}

/** Shows a resource, or that it is on its way, or why it did not come. */
export function Loaded<T>({ resource: { value, error, reload }, children }: Props<T>) {
  return (
    <>
      {error && (
        <Callout tone="bad" title={value === undefined ? "This could not be loaded" : "This may be out of date"}>
          <p>
            <Words text={error} />
          </p>
          <Button onClick={reload}>Try again</Button>
        </Callout>
      )}
      {value !== undefined ? children(value) : !error && <Loading />}
    </>
  );
}

export function Loading({ text = "Loading…" }: { text?: string }) {
  return (
    <p class="loading" role="status">
      <span class="spinner" />
      {text}
    </p>
  );
}
