# An order for the controller, sent as a zenoh query. A Receipt answers it.

uint8 STOP=0
uint8 RELEASE=1
uint8 START=2
uint8 PAUSE=3
uint8 HOME=4
# The owner has emptied the basket.
uint8 EMPTIED=5
# The owner has put the robot down at home.
uint8 PLACED=6
# Stand, and follow clutch/teleop.
uint8 DRIVE=7

# Send the same again until it is answered: it is obeyed once.
uint64 id
# A number that is not known is taken for STOP.
uint8 order
