# The mission that is under way, or else the last one since the controller started.

# Each mission has another, also across restarts. It is 0 before the first.
uint64 id
# "collect", "explore", or "move" for a robot that is only driven or sent home.
string purpose
# "under_way"; at home "searched", "basket_full", "battery_low", "sent_home" or "gave_up";
# and elsewhere "failed" or "interrupted". It is "none" before the first mission.
string outcome
# Why it gave up or failed, for people.
string reason
# On the controller's monotonic clock. While the mission is under way, it ends now.
builtin_interfaces/Time started
builtin_interfaces/Time ended
