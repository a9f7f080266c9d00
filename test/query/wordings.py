"""Wordings of questions about `maps.STREET`, under the answer that each should get."""

import math

NUMBERS = {
    (12, 'm'): """
        How far is the white car?
        how far away is the white car
        HOW FAR IS THE WHITE CAR FROM ME
        What's the distance to the white car?
        whats the distance between me and the white car
        Distance to the white car, please.
        Could you please tell me how far away the white car is?
        Hey robot, how close is the car in front of you?
        How far ahead is the white car?
        How many metres away is the white car?
        How many feet is it to the white car?
        How far, in feet, is the white car from the ego vehicle?
        How far am I from the white car?
        How far are we from the car ahead?
        How far is it to the car directly in front?
        how far is teh whtie car
        hwo far is the white caar
        Waht is the distnace to the white vehicel?
        What is the range to the moving car?
        Give me the distance of the white sedan.
        I'd like to know the distance from the robot to the white automobile.
        At what distance is the approaching car?
        What is the white car's distance from us?
        How far is the car in the front view?
        How far is the car seen by CAM_FRONT?
        How far is the car in the front camera image?
        How far is the second nearest car?
        How far is object 1?
        How far is the car that is white and moving?
        How far is the car that's not parked?
        There's a white car ahead. How far is it?
        The white car is how far away?
        Estimate the distance in meters between the ego car and the white car.
        How far from me is the white car, roughly?
        How far off is the car coming towards us right now?
        How far do I have to drive to reach the white car?
        How far is the car nearest to the truck?
        How far is the fastest car?
        How far is the car in my lane?
        What distance separates us from the white car?
        Roughly how many meters are between us and the white car?
        Give the range and bearing to the white car
        wher is the white car
        Where is the white car?
        where's the white car located
        Can you find the white car?
        Which car is moving?
        What is the position of the white car?
        white car distance?
        Do you know how far the white car is from here? Thanks!
        What's the white car's range?
        How far to the white car
        How long is the bus?
    """,
    (5, 'm'): """
        How much farther is the bus than the truck?
        By how many metres is the truck closer to me than the bus?
        Where is the nearest person and how far away are they?
        What's the closest object and how far is it?
        How far and in which direction is the person?
        How far is the nearest object?
        What is the closest thing to me?
        What's nearest?
        Who is closest?
        Which object is closest to the robot?
        nearest pedestrian
        How far is the pedestrian wearing a blue jacket?
        How far is the person in blue?
        How far away is the perosn walking on my left?
        How close is the nearest obstacle?
        How far is the man crossing the road?
        How far is the tall person near the car?
        Which is closer, the person or the truck?
        Is the truck or the person nearer?
        Of the bus, the truck and the person, which is closest?
        Who is nearer to us: the pedestrian or the white car?
        Am I closer to the person or to the truck?
    """,
    (27, 'm'): """
        How many metres separate the white car from the black car?
        How far is the white car from the black car?
        How far apart are the white car and the black one?
        What is the distance between the black car and the white car?
        How far is it from the car in front to the car behind?
        How many meters separate the white car and the black car?
        How far are the black car and the white car from each other?
        If I stand at the black car, how far is the white car?
        If I reverse 15 m, how far will the white car be?
        How far would the white car be if I moved 15 metres backwards?
        distance from black car to white car
        I want to know how far apart the white car and the black car are.
        Which is farther from the white car, the green car or the black one?
        How far from the black car is the white car?
    """,
    (10, 'm'): """
        How far apart are the two cones?
        What's the distance between the cones?
        How far is the nearest traffic cone?
        How far is the first cone on the right?
        How far is the cone closest to the green car?
        How far is the cone next to the green car?
        If I drive 2 m toward the white car, how far is it?
    """,
    (20, 'm'): """
        How far is the second cone on the right?
        How far is the farthest cone?
        How far is the rightmost object?
        How far is the second cone from the left?
    """,
    (7, 'm'): """
        How far to the left is the truck?
        How far to the side is the truck?
        How far off to one side is the truck?
        How far is the truck to the side?
        How far sideways is the truck from the white car?
        How far to the side of the truck is the white car?
        How far is the truck from me laterally?
        What is the lateral distance to the truck?
        What's the lateral offset of the truck?
    """,
    (-7, 'm'): 'How far to the right is the truck?',
    (3.2, 'm'): "How tall is the truck?\nWhat's the height of the lorry?",
    (3, 'count'): """
        How many objects are in a 120 degree arc ahead within 15 m?
        How many non-moving vehicles are there?
        How many cars are there?
        how many cars
        How many cars can you see?
        Count the cars.
        Count the number of cars
        What is the number of cars around us?
        How many cars do you see in total?
        How many cars are in the scene?
        How many objects are moving?
        How many moving objects are there?
        How many vehicles are parked?
        How many objects are within 10.5 m?
        How many things are there within 33 feet of the robot?
        How many objects are on my right?
        How many cones and people are there?
    """,
    (2, 'count'): """
        How many vehicles are between 10 and 2 o'clock?
        How many objects are within 20° of my heading?
        How many vehicles are in the front quadrant?
        How many cars are within 13 meters?
        How many cars are less than forty-five feet away?
        How many cars are not white?
        How many cars aren't moving?
        Number of traffic cones?
        How many vehicles are in front of me?
        How many vehicles are farther than 20 m?
        How many cars are between 10 and 20 metres away?
        How many vehicles are there other than cars?
        How many trucks or buses are there?
        How many objects are moving faster than 5 km/h?
        How many cars are more than 10m from me?
        Where are the cones?
        List the cones
        Which cars are parked?
        How many orange cones are to the right of the white car?
        How many vehicles are in the front view?
    """,
    (1, 'count'): """
        How many people are there?
        How many pedestrians are within 6 m on my left?
        How many cars are behind me?
        How many cars are within 20 m behind us?
        How many white cars are there?
        How many cars are approaching?
        How many cones are within 7 m of the green car?
        how many busses r there
        How many people are wearing blue?
    """,
    (0, 'count'): """
        How many bicycles are there?
        How many purple cars do you see?
        How many people are behind me?
        How many blue cars are there?
    """,
    (6, 's'): """
        How long would it take to reach the white car at 2 m/s?
        At 7.2 km/h, how long until I reach the white car?
        How many seconds to get to the white car at two metres per second?
        If I drive at 2 m/s, how long does it take to get to the white car?
        How much time do I need to reach the white car with a speed of 2m/s?
        Travel time to the white car at 2 mps
        How long is the drive to the white car at 2 m/s?
        What time would it take to cover the distance to the white car at 2 m/s?
        How long would it take the black car to reach the white car at 4.5 m/s?
        How long does it take to go from the black car to the white car at 4.5 m/s?
        Moving at 2 m/s, when will we get to the white car?
    """,
    (4, 's'): """
        What is the time to contact with the white car?
        time to collision?
        How long until the white car hits us?
        How long before we collide with the white car?
        When will the white car reach me?
        TTC for the car ahead
    """,
    (3, 'm/s'): """
        How fast is the white car going?
        What's the speed of the white car in km/h?
        What is the white car's speed?
        At what speed is the car in front moving?
        Tell me how fast the white car is moving
    """,
    (-math.pi / 2, 'rad'): """
        In which direction is the green car?
        What is the bearing of the green car?
        Which side is the green car on?
        Tell me which direction the green car is in
        North is ahead. Relative to the green car, which is facing south, where is the robot?
        Which way is the green car from me?
        Is the green car on my left or right?
        Is the green car to the left or to the right?
        If I turn left, where is the white car?
        Standing at the white car and facing right, where is the robot?
    """,
    (math.pi / 2, 'rad'): """
        Which way is the person heading?
        Where is the pedestrian going?
        Where is the robot relative to the green car?
        North is ahead. If the green car is facing north, where am I from its perspective?
    """,
    (0, 'rad'): """
        From the white car's perspective, where is the black car?
        If I stand at the black car facing the white car, where is the robot?
    """,
}

YES = """
    Is the green car at my 3 o'clock?
    Is there nobody behind me?
    Are the two cones more than 5 m apart?
    North is ahead. Should the truck advance 5 metres southward, will it be nearer to the bus?
    Is there a bus?
    Are there any people nearby?
    Do you see a truck?
    Can you see anyone?
    Any cones on the right?
    is there anything behind me
    Is anyone within 6 metres?
    Is anything approaching?
    Is a car approaching us?
    Are there more than 2 cars?
    Are there at least three cars?
    Are there two cones?
    Are there more cars than cones?
    Is the white car closer than the truck?
    Is the truck farther away from me than the white car is?
    Is the person closer to the white car than the bus?
    Is the white car closer to the truck than to the bus?
    Is the truck to the left of the white car?
    Is the green car right of the person?
    Is the person on my left?
    Is the black car behind us?
    Is the truck ahead of the white car?
    Is the white car moving?
    Is the white car approaching?
    Is the white car getting closer?
    Is the white car coming towards me?
    Is the bus moving away?
    Is the truck parked?
    Is the truck red?
    Is the white car within 15 m?
    Is the truck more than 50 feet away?
    Is the nearest object a person?
    Is the green car the nearest car?
    Is the bus faster than the white car?
    Is the truck taller than the person?
    Is the white car going faster than 10 km/h?
    Are all the cones on the right?
    Is the white car between me and the truck?
    If I move 5 m forward, will I be closer to the truck?
    If I go 3 metres to the right, do I get closer to the green car?
    Would I get farther from the white car if I backed up 10 feet?
    North is ahead. Suppose the truck moves 4 m south. Does it get closer to the white car?
    The front is east. If I move 5 m north, do I get closer to the bus?
    North is ahead. If I move 2 m north and then 3 m west, does the distance to the person decrease?
    Would moving 5 m forward bring me closer to the truck?
    If I move 10 m forward, is the white car closer than the person?
    Will the white car hit me?
    Are we on a collision course with the white car?
    Is there anything in my way?
    Is the person on the white car's right?
    Tell me if there is a red truck.
    Is the truck in the front view?
    Is the person near me?
    Is the distance to the truck greater than 20 m?
    Is the distance from the truck to the bus more than the distance from the truck to the person?
    Compared to the bus, is the truck closer?
    Assuming the truck faces the same way as me, is the bus to its left?
    Take forward as north. Should I go 4 m southeast, will I be nearer to the green car?
    Can I reach the truck in 10 seconds at 5 m/s?
    Are we getting closer to the white car?
    Is the white car moving away from the truck?
    Is there a risk of collision?
    Is the green car next to a cone?
"""

NO = """
    Is there a bicycle?
    Is there a giraffe?
    Is there a purple car?
    Is there anyone behind me?
    Are there any trucks within 20 m?
    Are there more than 3 cars?
    Are there fewer cars than cones?
    Is the truck closer than the white car?
    Is the truck nearer to me than the person?
    Is the green car to the left of the white car?
    Is the truck moving?
    Is the bus approaching?
    Is the truck blue?
    Is the white car not moving?
    Is the white car within 30 feet?
    Is the nearest object a car?
    Are all cars parked?
    If I move 5 m back, do I get closer to the truck?
    If I move 30 m forward, will I be closer to the white car?
    North is ahead. If the white car moves 2 meters east, does it get closer to the truck?
    Will I hit the bus?
    Am I approaching the truck?
    Can I reach the truck in 4 seconds at 5 m/s?
    Is the way behind me clear for 20 m?
    Is the way ahead clear?
    Can I drive forward 15 m?
"""

# Each says something that no plan holds, so that answering the rest would mislead.
NEVER_OK = """
    How far was the white car ten seconds ago?
    How far is the white car from the truck by way of the bus?
    What is twice the distance to the white car?
    What is the nearest truck carrying?
    What is object 3 wearing?
    Is the white car a Tesla?
    What is the average distance to the cars?
    How far is the white car plus the truck?
    How far is the white car or the truck?
    How far is the front bumper of the white car?
    How far is the driver of the white car?
    How far is the police car?
    How far is the white police car in front?
    How far is the taxi in front?
    How far is the flying truck?
    How far is the truck next to the giraffe?
    How far is the truck behind me?
    How far is the fourth car?
    How far is the truck if it rains?
    How far is the truck by road?
    How far has the white car travelled?
    How much closer was the white car than the truck?
    How many cars have their lights on?
    How many cars are dented?
    How many people are wearing hats?
    How many women are there?
    How many SUVs are there?
    How many wheels does the truck have?
    How many cars were there yesterday?
    How many cars are there if I move 10 m north?
    How many cars could fit between the truck and the bus?
    How long would it take to reach the truck at 2 m/s and come back?
    How long would it take to reach the truck at 2 m/s accelerating at 1 m/s?
    How long to reach the truck?
    Is there a police car?
    Is there a person carrying a ladder?
    Is the truck twice as far as the white car?
    Is the truck 5 m closer than the bus?
    Is the white car closer than the truck was?
    Is the truck empty?
    Is the truck packed?
    Is the person talking?
    Is the person drinking?
    How far is the cart?
    How far is the bus, doubled?
    Which is closer, the truck or the giraffe?
    Where is the nearest car without a driver?
    Where is the nearest car with a roof box?
    Where should the truck park?
    Is it safe to overtake the white car?
    Why is the truck parked?
    What colour is the truck's door?
    If I move north, do I get closer to the truck?
    From the truck's point of view, where is the bus?
    From the white car's point of view, how many cars are on the left?
"""


def lines(text):
    return [line.strip() for line in text.splitlines() if line.strip()]
