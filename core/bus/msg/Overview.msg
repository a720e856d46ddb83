# All that an owner asks of a robot, as of one moment. It is sent with each Status.

# Its eggs are those of the mission below.
Status status
MissionSummary mission
# How many eggs the basket holds, and how many pockets may be full. Without a pen there are no pockets.
uint8 pockets
uint8 used_pockets
# "enough", "low" or "empty".
string battery
# The share of its charge that is left, estimated from the voltage. It is NaN if that is not known.
float32 charge
# "plugged_in", "unplugged", or "unknown" if the robot cannot tell.
string charger
bool at_home
# Whether the controller has stopped asking for frames, so that perception can rest.
bool standby
# Whether the robot lies, and its battery is so low that the computer should be switched off.
bool flat
