# Internal: what to make of one camera's image.

# The camera's name, as in CognitiveMap.cameras.
string camera
# The longest side of the picture, up to 768 [px]. 0 for no picture.
uint16 picture_px
# Whether to find its salient boxes.
bool regions
