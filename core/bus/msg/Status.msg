# What the mission is doing. It is sent five times a second, and at each change.

# The frame is "pen".
std_msgs/Header header
# "idle", "searching", "approaching", "grasping", "returning", "driving", "done", "paused", "stopped" or "fault".
string state
# Why it keeps still, has ended early, or refuses something: "blind", "hen", "battery", or a sentence. Otherwise it is empty.
string reason
# The battery, or 0 if that is not known.
float32 volts
# Where the robot takes itself to be, and the way that it means to go.
geometry_msgs/Pose pose
geometry_msgs/Point[] plan
KnownEgg[] eggs
