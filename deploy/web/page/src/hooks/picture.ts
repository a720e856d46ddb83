import { useEffect, useMemo } from "preact/hooks";
import { useResource } from "./resource";

/** The address of a stored picture. An `<img>` that fetched it by itself could take the connection that Stop needs. */
export function usePicture(load: () => Promise<Blob>): { url?: string; error?: string } {
  const { value: blob, error } = useResource(load);
  const url = useMemo(() => blob && URL.createObjectURL(blob), [blob]);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  return { url, error };
}
