# The reply to a question. It always has a status and a sentence.

# The question was answered.
string STATUS_OK="ok"
# Several things fit the question; see candidates.
string STATUS_AMBIGUOUS="ambiguous"
# Nothing fits the question.
string STATUS_NOT_FOUND="not_found"
# What the question needs is missing: a map, a camera, a memory, a model.
string STATUS_NO_DATA="no_data"
# The question was not understood, or is of a kind that cannot be answered.
string STATUS_UNSUPPORTED="unsupported"
# The request is malformed or over a limit.
string STATUS_INVALID="invalid"
# Too many questions are waiting.
string STATUS_BUSY="busy"
# The time ran out.
string STATUS_TIMEOUT="timeout"

# One of the STATUS_ constants.
string status
# A sentence for a person.
string text

# A number in SI units; yes or no is 1 or 0. NaN if absent.
float64 value
# Its standard deviation, in the same unit. NaN if absent.
float64 stddev
# m, rad, s, m/s, count, bool, or fraction (of a battery).
string unit
# An index into the question's options. -1 if absent.
int32 choice -1
# For an answer about a place [m]. Absent if the frame_id is empty.
geometry_msgs/PoseStamped pose
# For an answer about a moment. Zero if absent.
builtin_interfaces/Time time

# What produced the answer: geometry, memory or vlm.
string method
# What the answer rests on.
Evidence[] evidence
# What an ambiguous question could have meant.
Evidence[] candidates
# A camera down, an old map, an agent out of date, weak evidence, ...
Notice[] warnings
# The whole Query that ran, as JSON. RunQuery can run it again.
string plan_json
