# A velocity from a person's hand. It counts only after the order DRIVE, and passes the same safety rules as a mission's.

# Only a forward speed and a turn rate count.
geometry_msgs/Twist twist
# The robot halts this many seconds after the message arrives, or after 0.25 s if that is sooner.
float32 lifetime
