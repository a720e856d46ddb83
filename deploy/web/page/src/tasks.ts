// The long jobs: what each is called, and which screen shows it.

import { useEffect, useRef } from "preact/hooks";
import type { Task, TaskKind } from "./api";
import { useLiveState } from "./hooks/live";
import { createStore } from "./hooks/store";

export type TaskScreen = "map" | "teach" | "setup";

export const TASKS: Record<TaskKind, { title: string; screen: TaskScreen }> = {
  button: { title: "Testing the stop button", screen: "setup" },
  servos: { title: "Calibrating the servos", screen: "setup" },
  lens: { title: "Measuring the lens", screen: "setup" },
  mount: { title: "Measuring the camera's mount", screen: "setup" },
  arm: { title: "Calibrating the arm", screen: "setup" },
  grip: { title: "Trying the grip", screen: "setup" },
  map: { title: "Mapping the pen", screen: "map" },
  finetune: { title: "Learning from your marks", screen: "teach" },
  use_model: { title: "Changing to the new model", screen: "teach" },
  roll_back: { title: "Going back to the earlier model", screen: "teach" },
  install_libtorch: { title: "Installing libtorch", screen: "teach" },
};

/** The id of an ended task that the owner no longer needs to see. */
export const dismissedTask = createStore<number | undefined>(undefined);

/** A task that ended well before the page was opened is no news. */
export function useDismissalOfOldTask() {
  const state = useLiveState();
  const task = state?.task;
  const isFirstState = useRef(true);
  useEffect(() => {
    if (!state) return;
    if (isFirstState.current && task && ["done", "cancelled"].includes(task.state)) dismissedTask.set(task.id);
    // Ids begin again when the server restarts.
    if (!task) dismissedTask.set(undefined);
    isFirstState.current = false;
  }, [!state, !task]);
}

export function useRunningTask(): Task | undefined {
  const task = useLiveState()?.task;
  return task?.state === "running" ? task : undefined;
}

/** It changes when a task begins or ends, and so is an input of whatever a task can change. */
export function useTaskPhase(): string | undefined {
  const state = useLiveState();
  const phase = useRef<string>();
  if (state) phase.current = state.task ? `${state.task.id} ${state.task.state}` : undefined;
  return phase.current;
}
