# Something that happened on the site between two looks.

# It stands where a robot had found nothing.
string KIND_APPEARED="appeared"
# Its spot was found empty.
string KIND_GONE="gone"
# There is evidence that it is the thing that stood elsewhere. Either half may have been announced
# before, as gone or as appeared.
string KIND_MOVED="moved"

# One of the KIND_ constants.
string kind
# The thing as it is known now, at the spot of the change; for a move, its new one.
SiteObject object
# It happened after this.
builtin_interfaces/Time earliest
# And no later than this.
builtin_interfaces/Time latest
# The robot that found it so.
string agent
# Where it stood before a move, in the object's frame; otherwise NaN [m].
geometry_msgs/Point from_position
# The named place that it was in before a move.
string from_place
# A JPEG from before the change, or empty.
uint8[] before_jpeg
# A JPEG from after it, or empty.
uint8[] after_jpeg
