import { useLayoutEffect, useState } from "preact/hooks";

/** Such as `history/12`, for the address `#/history/12`. */
function currentRoute(): string {
  // A pairing link that is opened on a paired device must not stay in its address bar.
  if (location.hash.startsWith("#code=")) history.replaceState(null, "", "/");
  return location.hash.slice("#/".length);
}

export function useRoute(): string {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
