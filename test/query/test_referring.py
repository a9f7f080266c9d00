"""Which object a phrase means, and what is said when that is in doubt."""

from dataclasses import replace

import pytest

from ego3d_ros.core.cognitive_map import MapCamera, View
from ego3d_ros.core.scene import Hit
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from test.query.maps import STREET, ask, camera, codes, ids, rig, thing, world
from test.query.stand_ins import ScriptedScene, ScriptedVlm

TWINS = world(
    thing('a', 'white car', 10, 4, views=(View('CAM_FRONT', (1, 0, 101, 100)),)),
    thing('b', 'white car', 30, -4, views=(View('CAM_FRONT', (2, 0, 102, 100)),)),
    thing('t', 'red truck', 50, 0),
    cameras=rig(),
)
DENTED = 'How far is the white car with a dent?'


def meant(built, phrase, **more):
    answer = ask(built, f'How far is {phrase}?', **more)
    return ids(answer.evidence) if answer.status == 'ok' else answer.status


def test_a_real_tie_lists_its_candidates_and_gives_no_number():
    answer = ask(TWINS, 'How far is the white car?', vlm=ScriptedVlm('1'))
    assert (answer.status, answer.value, ids(answer.candidates)) == ('ambiguous', None, ['a', 'b'])


def test_a_tie_that_cannot_change_the_answer_is_only_a_warning():
    answer = ask(TWINS, 'Is the white car closer than the truck?')
    assert (answer.value, codes(answer)) == (1, {'several_matches'})
    assert ask(TWINS, 'Is the white car within 20 m?').status == 'ambiguous'


def test_two_nearest_cars_have_one_distance_but_not_one_place():
    level = world(thing('a', 'red car', 10, 3), thing('b', 'blue car', 10, -3))
    assert ask(level, 'How far is the nearest car?').value == pytest.approx(10.44, abs=0.01)
    assert ask(level, 'Where is the nearest car?').status == 'ambiguous'


def test_the_car_in_front_is_the_first_one_in_line():
    queue = world(
        thing('beside', 'red car', 6, 4),
        thing('1st', 'red car', 9, 0),
        thing('2nd', 'red car', 25, 0),
    )
    assert meant(queue, 'the car in front') == ['1st']
    assert meant(queue, 'the car behind the second car') == ['beside']


def test_ordinals_count_outwards_along_a_side():
    row = world(
        *(thing(str(x), 'grey car', x, 4) for x in (30, 10, 20)), thing('r', 'red car', 5, -4)
    )
    assert meant(row, 'the second car on the left') == ['20']
    assert meant(row, 'the 3rd car on my left') == ['30']
    assert meant(row, 'the fourth car on the left') == 'not_found'


@pytest.mark.parametrize(
    ('word', 'measured', 'found'),
    [('black', 'grey', True), ('silver', 'grey', True), ('maroon', 'red', True),
     ('dark blue', 'black', True), ('blue', 'black', False), ('black', 'white', False)],
)  # fmt: skip
def test_colours_allow_for_light_but_not_for_another_hue(word, measured, found):
    assert meant(world(thing('a', f'{measured} car', 9, 0)), f'the {word} car') == (
        ['a'] if found else 'not_found'
    )


def test_the_exact_colour_beats_a_similar_one_which_is_not_counted():
    cars = world(thing('grey', 'grey car', 5, 0), thing('black', 'black car', 20, 0))
    assert meant(cars, 'the black car') == ['black']
    count = ask(cars, 'How many black cars are there?')
    assert (count.value, codes(count)) == (1, {'similar_colour'})


def test_a_view_is_found_by_yaw_whatever_the_camera_is_called():
    cameras = (camera('front', 180), camera('cam7', 0))
    cars = world(
        thing('ahead', 'red car', 9, 0, views=(View('cam7', (0, 0, 9, 9)),)),
        thing('behind', 'red car', -9, 0, views=(View('front', (0, 0, 9, 9)),)),
        cameras=cameras,
    )
    assert meant(cars, 'the car in the forward view') == ['ahead']
    assert meant(cars, 'the car in the rear camera') == ['behind']
    assert meant(cars, 'the car in cam7') == ['ahead']
    assert meant(cars, 'the car in the left view') == 'no_data'


@pytest.mark.parametrize('cameras', [(), (MapCamera(name='CAM_FRONT'), MapCamera(name='CAM_BACK'))])
def test_a_view_is_found_by_name_where_there_is_no_yaw(cameras):
    cars = world(thing('a', 'red car', 9, 0), thing('b', 'red car', -9, 0), cameras=cameras)
    assert meant(cars, 'the car in the back view') == ['b']


def test_a_view_includes_what_another_camera_detected():
    walker = thing('p', 'red person', 17, -10)
    assert walker.views[0].camera == 'CAM_FRONT_RIGHT'
    assert meant(world(walker, cameras=rig()), 'the person in the front view') == ['p']
    assert meant(world(walker, cameras=rig()), 'the person in the back view') == 'not_found'


def test_labels_from_any_vocabulary_are_understood():
    shed = world(
        thing('j', 'red pallet jack', 4, 0),
        thing('p', '? pedestrian', 5, 0),
        thing('s', 'red suv', 6, 0),
        thing('c', 'white police car', 7, 0),
    )
    assert meant(shed, 'the palet jack') == ['j']
    assert meant(shed, 'the person') == ['p']
    assert meant(shed, 'the red vehicle') == ['s']
    assert meant(shed, 'the police car') == ['c']


def test_what_could_not_be_checked_is_named():
    answer = ask(STREET, 'How far is the white hatchback with a roof box?')
    assert ids(answer.evidence) == ['1']
    assert "'hatchback' or 'with a roof box'" in answer.warnings[0].text


def test_a_group_is_measured_at_its_middle():
    assert ask(STREET, 'How far are the two cones?').value == pytest.approx(15)


def hit(item, score, rival_score):
    return Hit(object=item, score=score, rival='truck', rival_score=rival_score)


@pytest.mark.parametrize(
    ('score', 'rival_score', 'status'),
    [(0.4, 0.05, 'ok'), (0.15, 0.05, 'ambiguous'), (0.4, 0.5, 'not_found'), (0.05, 0, 'not_found')],
)
def test_an_untracked_noun_must_beat_its_rival_label(score, rival_score, status):
    scene = ScriptedScene(STREET, {'gate': [hit(thing('x', '? gate', 9, 12), score, rival_score)]})
    assert ask(STREET, 'How far is the gate?', scene=scene).status == status


def test_an_untracked_landmark_ranks_tracked_objects():
    scene = ScriptedScene(TWINS, {'gate': [hit(thing('x', '? gate', 33, -6), 0.4, 0.0)]})
    assert meant(TWINS, 'the car nearest the gate', scene=scene) == ['b']
    assert meant(TWINS, 'the car by the gate', scene=scene) == ['b']
    assert meant(TWINS, 'the car nearest the gate') == 'not_found'


def test_a_van_that_is_labelled_a_car_is_found_by_a_second_opinion():
    scene = ScriptedScene(
        TWINS, {'van': [hit(TWINS.objects[1], 0.5, 0.5), hit(TWINS.objects[0], 0.2, 0.5)]}
    )
    assert meant(TWINS, 'the white van', scene=scene) == ['b']
    assert meant(TWINS, 'the white van') == 'not_found'


def test_a_clear_lead_in_phrase_score_breaks_a_tie():
    scene = ScriptedScene(TWINS, {'white car with a dent': [hit(TWINS.objects[1], 0.4, 0.4)]})
    assert ids(ask(TWINS, DENTED, scene=scene).evidence) == ['b']


def test_the_vlm_breaks_a_tie_if_it_picks_the_same_crop_in_any_place():
    def looks(prompt):
        return next(picture.label for picture in prompt.pictures if picture.jpeg == b'\x02')

    answer = ask(TWINS, DENTED, scene=ScriptedScene(TWINS), vlm=ScriptedVlm(looks))
    assert (ids(answer.evidence), answer.method) == (['b'], 'geometry')


@pytest.mark.parametrize('reply', ['1', '2', '0', 'rubbish'])
def test_a_vlm_that_always_says_the_same_does_not(reply):
    assert (
        ask(TWINS, DENTED, scene=ScriptedScene(TWINS), vlm=ScriptedVlm(reply)).status == 'ambiguous'
    )


@pytest.mark.parametrize(
    'text',
    ['How far is the white police car?', 'Is there a police car?', 'Is the white car a taxi?'],
)
def test_no_score_and_no_vlm_makes_a_car_a_police_car(text):
    scene = ScriptedScene(STREET, {'police car': [hit(STREET.objects[0], 0.9, 0.3)]})
    assert ask(STREET, text, scene=scene, vlm=ScriptedVlm('Yes.')).status == 'ambiguous'


def test_a_faint_double_does_not_make_a_sure_object_ambiguous():
    buses = world(thing('a', 'red bus', 20, 0), replace(thing('b', 'red bus', 9, 9), score=0.1))
    assert meant(buses, 'the bus') == ['a']
    assert meant(buses, 'the nearest bus') == ['b']


def test_nobody_was_looking():
    watched = replace(STREET, vocabulary=('car', 'bicycle'))
    assert ask(watched, 'How many bicycles are there?').value == 0
    assert ask(watched, 'How many dogs are there?').status == 'no_data'
    assert 'nothing was looking' in ask(watched, 'Where is the dog?').text


def test_locating_gives_programs_every_checked_match():
    reasoner = build_reasoner({}, scene=MapScene(STREET))
    assert [each.id for each in reasoner.locate('parked cars').objects] == ['5', '4']
    assert [each.id for each in reasoner.locate('white suv').objects] == ['1']
    police = reasoner.locate('police car')
    assert (police.objects, codes(police)) == ((), {'unverified'})
