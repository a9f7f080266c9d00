# One thing on the site, which outlives tracks, restarts and robots.
# A number that was not measured is NaN, a time zero, and a string empty.

# It is there, as far as anyone knows.
string STATE_PRESENT="present"
# A robot has had a good look at its spot, and found it empty.
string STATE_GONE="gone"

# The same across patrols, robots and a move.
string id
# What it is: car, pallet, ...
string label
# Measured from pixels: black, grey, white, red, ...
string colour
# One of the STATE_ constants.
string state
# That it is still there, going by the looks since it was last seen.
float64 probability

# The frame of its position. Two compare only if this, map_id and run are all the same.
string frame_id
# The site, if that is the fleet's shared frame.
string map_id
# If it is not, the robot and the run of its perception that the frame holds for.
string run
# Its centre [m].
geometry_msgs/Point position
# Of the position, along its worst horizontal direction [m].
float64 stddev_m
# Length, width and height [m].
geometry_msgs/Vector3 size
# The named place that it is in.
string place

# When it was first seen.
builtin_interfaces/Time first_seen
# When it was last seen.
builtin_interfaces/Time last_seen
# When it was found gone.
builtin_interfaces/Time found_gone
# The robots that have seen it.
string[] agents
