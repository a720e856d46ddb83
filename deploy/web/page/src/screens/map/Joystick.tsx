// A pad that drives the robot while a finger, the mouse's button or an arrow key is down.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Velocity } from "../../api";
import { clamp, pointerPosition } from "../../geometry";
import { Steering, STILL } from "./steering";

/** The distance from the pad's origin that gives the top speed, in the units of its drawing. */
const REACH = 100;
/** A smaller share of that counts as none, so that a thumb can drive straight. */
const DEAD_ZONE = 0.15;
const KEYS = ["ArrowUp", "ArrowLeft", "ArrowRight"];

function velocityAt(event: PointerEvent): Velocity {
  const [right, down] = pointerPosition(event);
  const share = (distance: number) => (Math.abs(distance) < DEAD_ZONE * REACH ? 0 : clamp(distance / REACH, -1, 1));
  return { forward: Math.max(0, share(-down)), turn: share(-right) };
}

function velocityOf(keys: Set<string>): Velocity {
  const held = (key: string) => Number(keys.has(key));
  return { forward: held("ArrowUp"), turn: held("ArrowLeft") - held("ArrowRight") };
}

export function Joystick() {
  const [velocity, setVelocity] = useState<Velocity>();
  const [isInTime, setInTime] = useState(true);
  const steering = useRef<Steering>();
  const pointer = useRef<number>();
  const keys = useRef(new Set<string>()).current;

  function steer(velocity: Velocity) {
    steering.current ??= new Steering(setInTime);
    steering.current.velocity = velocity;
    setVelocity(velocity);
  }

  function halt() {
    steering.current?.end();
    steering.current = undefined;
    pointer.current = undefined;
    keys.clear();
    setVelocity(undefined);
  }

  function press(event: PointerEvent) {
    if (event.button !== 0) return;
    pointer.current = event.pointerId;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    steer(velocityAt(event));
  }

  useLayoutEffect(() => {
    const listening = new AbortController();
    const options = { signal: listening.signal };
    function pressKey(event: KeyboardEvent) {
      if (!KEYS.includes(event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      // After a halt, a key that is still down must be pressed anew.
      if (!event.repeat) steer(velocityOf(keys.add(event.key)));
    }
    function liftKey(event: KeyboardEvent) {
      // On a Mac, a key that is lifted while Command is down gives no event.
      if (event.key === "Meta") return halt();
      if (!keys.delete(event.key)) return;
      if (keys.size > 0) steer(velocityOf(keys));
      else halt();
    }
    addEventListener("keydown", pressKey, options);
    addEventListener("keyup", liftKey, options);
    addEventListener("blur", halt, options);
    document.addEventListener("visibilitychange", halt, options);
    return () => {
      listening.abort();
      halt();
    };
  }, []);

  const { forward, turn } = velocity ?? STILL;
  return (
    <div class={velocity ? "joystick held" : "joystick"}>
      <svg
        viewBox="-160 -130 320 165"
        role="application"
        aria-label="Joystick. Hold the up, left or right arrow key to drive."
        tabindex={0}
        onPointerDown={press}
        onPointerMove={(event) => event.pointerId === pointer.current && steer(velocityAt(event))}
        onPointerUp={halt}
        onPointerCancel={halt}
        onLostPointerCapture={halt}
        onContextMenu={(event) => event.preventDefault()}
      >
        <path class="range" d="M-120 0a120 120 0 0 1 240 0v8a20 20 0 0 1-20 20h-200a20 20 0 0 1-20-20z" />
        <path class="arrows" d="M-12-84 0-96l12 12M-84-12-96 0l12 12M84-12 96 0 84 12" />
        <circle class="knob" r="27" cx={-turn * REACH} cy={-forward * REACH} />
      </svg>
      <p class={isInTime ? "hint" : "hint late"} role="status">
        {isInTime
          ? "Hold the pad or the arrow keys. Let go to halt."
          : "The link is too slow, so the robot has halted."}
      </p>
    </div>
  );
}
