// What each step of the set-up is for, and what the owner must do first.

import type { RobotTask } from "../../api";

interface Step {
  title: string;
  purpose: string;
  preparations: string[];
  movesRobot?: boolean;
  needsPrintout?: boolean;
}

export const STEPS: Record<RobotTask["kind"], Step> = {
  button: {
    title: "Stop button",
    purpose: "No servo moves until the button has passed this test.",
    preparations: ["Press and release the button on the robot when you are asked."],
  },
  servos: {
    title: "Servos",
    purpose: "Finds each servo's zero and its limits.",
    preparations: [
      "Put a walking robot on a stand, with its legs free.",
      "On a LeKiwi, be ready to hold the arm, since it goes limp.",
    ],
    movesRobot: true,
  },
  lens: {
    title: "Lens",
    purpose: "Measures how the lens bends the picture.",
    preparations: [
      "Print the chessboard at 100%, and glue it to something flat.",
      "Hold it still in each part of the picture in turn, at a slant.",
    ],
    needsPrintout: true,
  },
  mount: {
    title: "Camera mount",
    purpose: "Measures the camera's height and tilt.",
    preparations: [
      "Stand the robot level. Prop a walking robot up, with its hips' axes 155 mm above the floor.",
      "Lay the chessboard flat on the floor in front of it.",
    ],
    needsPrintout: true,
  },
  arm: {
    title: "Arm",
    purpose: "Finds the place of the jaws in the picture.",
    preparations: [
      "Put the robot on clear floor. A walking robot stands up by itself.",
      "For an SO-101 arm, print the card at 100%, and glue it to stiff card.",
    ],
    movesRobot: true,
    needsPrintout: true,
  },
  grip: {
    title: "Grip",
    purpose: "Picks up one egg, as a trial.",
    preparations: ["Use a boiled egg the first time. The robot says where to put it."],
    movesRobot: true,
  },
  map: {
    title: "Map",
    purpose: "The robot explores the pen, and draws its own map.",
    preparations: [
      "Hang up to eight markers upright on the walls, at the camera's height. Use each number only once.",
      "Put the robot where its missions are to start and end, with 30 cm of clear floor around its middle.",
      "Hens may stay, but it then takes longer. The new map replaces the old one.",
    ],
    movesRobot: true,
    needsPrintout: true,
  },
};
