"""The plans that the 99 Ego3D-Bench questions should give, by line number. Model-labelled.

A referent is its head noun, colour word and view. The questions themselves are read in place.
"""

EGO = ('robot', '', '')
A = ('hatchback', 'black', 'front')
B = ('pedestrian', 'red', 'front')
C = ('bus', 'orange', 'front')
D = ('bus', 'tan', 'front')
E = ('suv', 'maroon', 'back')
F = ('suv', 'white', 'back right')
G = ('hatchback', 'white', 'back right')
H = ('excavator', 'orange', 'back')
J = ('suv', 'white', 'front right')
K = ('bus', '', 'back')
L = ('van', 'red', 'front right')
M = ('suv', 'white', 'front left')
N = ('car', 'silver', 'front left')
P = ('suv', 'green', 'right')
Q = ('truck', '', 'front right')
R = ('truck', 'red', 'right')
S = ('minivan', '', 'front')
T = ('person', '', 'front left')
U = ('person', 'blue', 'left')
V = ('cyclist', '', 'front')
W = ('suv', 'blue', 'front')


def distance(target, origin=EGO):
    return {'op': 'distance', 'subject': target, 'origin': origin}


def closer(mover, metres, direction, target):
    moves = [(mover, metres, direction)]
    return {'op': 'gets_closer', 'origin': mover, 'subject': target, 'moves': moves,
            'farther': False, 'ahead': 'north'}  # fmt: skip


def nearer(first, second):
    return {'op': 'compare', 'subject': first, 'other': second, 'origin': EGO,
            'measure': 'distance', 'more': False}  # fmt: skip


def direction(origin, target):
    return {'op': 'direction', 'origin': origin, 'subject': target, 'facing': 'north',
            'ahead': 'north'}  # fmt: skip


def which(origin, other):
    return {'op': 'choose', 'origin': origin, 'among': [EGO, other], 'measure': 'distance',
            'more': False}  # fmt: skip


def travel(origin, target):
    return {'op': 'travel_time', 'origin': origin, 'subject': target, 'speed_mps': 2.0}


_FIRST_PAIRS = [distance(*pair) for pair in ((A, B), (E, F), (G, H), (J, K), (J, L))]
_SECOND_PAIRS = [distance(*pair) for pair in ((M, N), (M, P), (N, P), (Q, R), (S, T))]

_FROM_LINE = {
    1: [distance(thing) for thing in (A, B, C, C, D)] * 2,
    11: [closer(EGO, 5, 'north', B), closer(EGO, 5, 'south', B), closer(EGO, 5, 'north', C),
         closer(EGO, 5, 'south', C), closer(EGO, 5, 'north', D)],
    16: [nearer(A, B), nearer(E, F), nearer(G, H), nearer(J, K), nearer(J, L)],
    21: [direction(A, EGO), direction(C, EGO), direction(C, EGO), direction(D, EGO),
         direction(E, F)],
    26: _FIRST_PAIRS * 2,
    36: [closer(A, 5, 'south', B), closer(A, 2, 'west', B), closer(E, 5, 'north', F),
         closer(E, 5, 'south', F), closer(G, 2, 'east', H)],
    41: [which(A, B), which(E, F), which(G, H), which(J, K), which(K, L)],
    46: [travel(EGO, A), travel(E, F), travel(J, K), travel(J, L), travel(K, L)],
    51: [distance(thing) for thing in (M, N, P, Q, R)] * 2,
    61: [closer(EGO, 2, 'west', M), closer(EGO, 5, 'north', N), closer(EGO, 5, 'south', N),
         closer(EGO, 5, 'north', Q), closer(EGO, 2, 'east', Q)],
    66: [nearer(M, N), nearer(M, P), nearer(N, P), nearer(Q, R), nearer(S, T)],
    71: [direction(M, N), direction(P, EGO), direction(Q, R), direction(R, EGO),
         direction(U, EGO)],
    76: _SECOND_PAIRS * 2,
    86: [closer(M, 2, 'east', N), closer(M, 2, 'west', N), closer(M, 2, 'east', P),
         closer(N, 2, 'east', P), closer(N, 2, 'west', P)],
    91: [which(M, N), which(M, P), which(N, P), which(Q, R), which(S, T)],
    96: [travel(Q, R), travel(EGO, S), travel(EGO, V), travel(EGO, W)],
}  # fmt: skip

EXPECTED = {
    first + offset: plan for first, plans in _FROM_LINE.items() for offset, plan in enumerate(plans)
}
