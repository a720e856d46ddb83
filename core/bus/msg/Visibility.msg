# Whether a frame showed anything. It is sent for every frame, and a few times a second while there are none.
# Eggs and hens are sent only for frames that are CLEAR.

uint8 CLEAR=0
# The camera is unplugged, or gives nothing.
uint8 LOST=1
# Its picture was cut off, or flagged by the driver.
uint8 DAMAGED=2
uint8 DARK=3
# The picture has no detail, as with a feather on the lens.
uint8 COVERED=4
# The picture has been exactly the same for half a second.
uint8 FROZEN=5
# The camera is switched off, since nothing subscribes to its results.
uint8 STANDBY=6

# As in Sightings.
std_msgs/Header header
uint64 sequence
uint8 sight
