# A named place.

string name
# The frame of its coordinates.
string frame_id
# The site that the frame belongs to. If empty, a place that is not from_file holds only until the
# robot restarts.
string map_id
# Its corners on the ground, in order around it. Their z is not used [m].
geometry_msgs/Point[] outline
# Where a robot goes to be there.
geometry_msgs/Pose goal
# The robot that named it; empty for the base.
string agent
# Whether it comes from that robot's places_file.
bool from_file
