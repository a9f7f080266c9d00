"""A model's quantity, verdict or cause stands only where its evidence bears it out.

The model is a stand-in for one that is large enough to be asked, and says what it is told to.
"""

from dataclasses import replace

import pytest

from ego3d_ros.core.records import Episode
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.query.progress import reporting
from ego3d_ros.query.vlm.grounds import Grounds
from test.query import maps
from test.query.history import logs
from test.query.stand_ins import ScriptedScene, ScriptedVlm

SIGNED = replace(maps.STREET, objects=(*maps.STREET.objects, maps.thing('9', '? sign', 9, 1)))
LOG = (
    *logs.LOG,
    ('robot_b', '03 09:10', 'gate', 'The gate was not locked. I counted 3 pallets in row 7.'),
    ('robot_b', '03 09:20', 'ramp', 'I turned back because the ramp was icy. It was windy.'),
)


@pytest.fixture(scope='module')
def memory(tmp_path_factory):
    return logs.write_memory(tmp_path_factory.mktemp('guesses') / 'memory.db', LOG)


def now(reply, *texts, **more):
    return maps.ask(SIGNED, *texts, vlm=ScriptedVlm(reply), scene=ScriptedScene(SIGNED), **more)


@pytest.mark.parametrize(
    ('question', 'reply'),
    [
        ("What's my battery level?", '70%'),
        ("What's my battery level?", 'It is nearly full.'),
        ('What does my battery gauge say?', 'Seventy per cent.'),
        ('What would you say the truck weighs?', 'About 9 tonnes.'),
        ('What number is this robot?', 'It is number 4.'),
        ('What does the thermometer read?', '21'),
        ('What is the temperature outside?', 'It is twenty degrees.'),
        ('What time is it?', 'It is 3:15 pm.'),
        ('What time is it?', 'Early afternoon.'),
        ('Yardage to yonder bus?', '17.'),
        ('Yardage to yonder bus?', 'The bus is 12 m away.'),  # The car is.
        ('Is anything blocking the fire exit?', 'No.'),
        ('Is the freezer door shut?', 'The freezer door is shut.'),
        ('Is wifi connected?', 'Yes, it is.'),
        ('Are you stuck on the road?', 'No, I am not.'),
        ('Will it rain?', 'No.'),
        ('Why is the truck parked?', 'It is unloading.'),
        ('What made the bus turn?', 'The bus is moving.'),
        ('Describe the cellar stairs.', 'They are steep and wooden.'),
        ('What is the weather like?', 'Unknown.'),
    ],
)
def test_what_neither_picture_nor_map_bears_out_is_no_answer(question, reply):
    answer = now(reply, question)
    assert answer.status in ('no_data', 'not_found', 'unsupported')
    assert (answer.value, reply in answer.text) == (None, False)


@pytest.mark.parametrize(
    ('question', 'reply', 'value'),
    [
        ('Is it raining?', 'No. It is dry.', 0),
        ('Is the bus dirty?', 'Yes.', 1),
        ('Does the road look wet?', 'Yes. It shines.', 1),
        ('What is the person carrying?', 'A bag.', None),
        ('What does the sign say?', '50', None),
        ('Describe the scene', 'A street. The bus is 30 m away.', None),
    ],
)
def test_what_they_show_stands(question, reply, value):
    answer = now(reply, question)
    assert (answer.status, answer.text, answer.value) == ('ok', reply, value)
    assert 'vlm_answer' in maps.codes(answer)


@pytest.mark.parametrize(
    'invented',
    ['A tree stands 41 metres off.', 'Eleven people wait.', 'There are 12 cars.', 'It is 9:30.',
     'The battery is at 30%.', 'It was built in 1990.', 'Hundreds of birds fly by.',
     'The truck waits because the light is red.', 'The bus came 5 minutes ago.'],
)  # fmt: skip
def test_a_description_and_its_drafts_smuggle_nothing_in(invented):
    seen = []
    with reporting(lambda progress: seen.append(progress.text)):
        answer = now(f'A wide street. {invented} The sky is grey.', 'Describe the scene')
    assert answer.text == 'A wide street. The sky is grey.'
    assert 'A wide' in seen
    claims = ('41', 'Eleven', '12', '9:30', '30', '1990', 'Hundreds', 'because', '5')
    assert not [draft for draft in seen if any(claim in draft for claim in claims)]


def test_a_verdict_that_will_not_stand_is_never_a_draft():
    seen = []
    with reporting(lambda progress: seen.append(progress.text)):
        now('No, the fire exit is free. All is well.', 'Is anything blocking the fire exit?')
    assert set(seen) == {''}


def test_with_no_pictures_only_the_map_counts():
    def asked(question, reply):
        return maps.ask(maps.STREET, question, vlm=ScriptedVlm(reply))

    assert asked('Is it raining?', 'No.').status == 'no_data'
    assert asked('Describe the scene', 'A beach. A yellow bus.').text == 'A yellow bus.'


def test_a_chosen_option_is_checked_like_a_reply():
    assert now('A', 'Is my arm folded?', 'Yes', 'No').status == 'no_data'
    assert now('A', 'Why is the truck here?', 'A delivery', 'A repair').status == 'no_data'
    assert now('B', 'Is the bus dirty?', 'Yes', 'No').choice == 1


@pytest.mark.parametrize(
    ('question', 'reply'),
    [
        ('Why did robot_a stop?', 'It stopped because its battery was low.'),
        ('Why did robot_b stop?', 'It stopped for a person.'),  # robot_a did.
        ('Why did robot_c open the barrier?', 'A red car waits behind a white truck.'),
        ('Why did robot_b turn back?', 'It was windy.'),
        ('What did robot_a report about its battery?', 'It was 70%.'),
        ('What did robot_a report about its battery?', 'Eighty percent.'),
        ('What did robot_b report about its battery?', '60 percent.'),
        ('What did robot_a report about its battery?', 'The battery was full.'),
        ('Tell me about the ramp.', 'A forklift slid down the ramp.'),
        ('Tell me about the pallets.', 'There were 7 pallets.'),
        ('Tell me about the pallets.', 'There were two pallets.'),  # A 2 is in every date.
        ('Tell me about the fire alarm.', 'The fire alarm rang at 14:20.'),
        ('Tell me about the fire alarm.', 'The fire alarm rang twice.'),
    ],
)
def test_what_no_record_bears_out_is_no_answer(memory, question, reply):
    seen, vlm = [], ScriptedVlm(reply + ' ')
    with reporting(lambda progress: seen.append(progress.text)):
        answer = logs.ask(memory, question, vlm=vlm)
    assert vlm.prompts
    assert (answer.status, answer.value) == ('no_data', None)
    assert answer.evidence
    assert reply not in seen


@pytest.mark.parametrize(
    ('question', 'reply'),
    [
        ('Why did robot_a stop?', 'It stopped because a person was crossing.'),
        ('Why did robot_b turn back?', 'The ramp was icy.'),
        ('What did robot_a report about its battery?', '60%.'),
        ('What did robot_a report about its battery?', 'The battery was at sixty percent.'),
        ('Tell me about the pallets.', 'Robot_b counted three pallets.'),
        ('Tell me about the fire alarm.', 'The fire alarm rang at 15:00.'),
    ],
)
def test_what_a_record_says_stands(memory, question, reply):
    answer = logs.ask(memory, question, vlm=ScriptedVlm(reply))
    assert (answer.status, answer.method, answer.text) == ('ok', 'vlm', reply)
    assert 'vlm_answer' in logs.codes(answer)


@pytest.mark.parametrize(
    ('question', 'reply', 'kept'),
    [
        ('Was the gate locked?', 'No, the gate was not locked.', 'No. The gate was not locked.'),
        ('Was the gate locked?', 'Yes, the gate was locked.', ''),
        ('Was the gate painted?', 'No.', ''),
        ('Was the gate ajar?', 'Yes, the gate was not locked.', 'The gate was not locked.'),
        ('Did robot_b count 3 pallets?', 'Yes.', 'Yes.'),
        ('Did robot_b count 4 pallets?', 'Yes.', ''),
    ],
)
def test_a_verdict_on_records_needs_a_sentence_that_gives_it(question, reply, kept):
    facts = [(agent, text) for agent, _, _, text in LOG]
    assert Grounds(question, facts, may_describe=False).kept(reply) == kept


@pytest.mark.parametrize(
    ('question', 'record', 'verdicts'),
    [
        ('Was the door locked?', 'The door was locked, with no damage.', ['Yes.']),
        ('Was the door open?', 'The door was closed and the window was open.', []),
        ('Did robot_a hit the pallet?', 'Almost hit the pallet.', []),
        ('Did Ana follow Ben?', 'Ben followed Ana.', []),
    ],
)
def test_the_questions_words_alone_make_no_verdict(question, record, verdicts):
    grounds = Grounds(question, [('robot_a', record)], may_describe=False)
    assert list(filter(grounds.kept, ('Yes.', 'No.'))) == verdicts


def test_an_option_that_no_record_bears_out_is_not_the_models_to_choose(memory):
    texts = ('Why did robot_b turn back?', 'Its tyre burst', 'The ramp was too icy')
    assert logs.ask(memory, *texts, vlm=ScriptedVlm('B')).method == 'vlm'
    answer = logs.ask(memory, *texts, vlm=ScriptedVlm('A'))
    assert (answer.method, answer.choice) == ('memory', 1)


def test_a_caption_bears_nothing_out(tmp_path):
    caption = 'The hall holds 14 zebras.'
    episode = Episode(
        id='e', agent='ego', start_ns=10**18, end_ns=10**18 + 10**9,
        text=f'Stood still. {caption}', caption=caption,
    )  # fmt: skip
    with MemoryStore(file := tmp_path / 'memory.db') as store:
        store.add([episode])
    assert logs.ask(file, 'Tell me about the hall.', vlm=ScriptedVlm(caption)).status == 'no_data'
    assert logs.ask(file, 'Why was the hall noisy?', 'Zebras', 'Drills').status == 'ambiguous'
