# What things are usually like, from general knowledge. docs/perception.md explains the fields, and
# environments.yaml says which labels are looked for where.

# People and animals
person: {size: [0.6, 0.5, 1.7], spread: 0.09, speed: 1.2, prompts: [person, person walking], colour_band: [0.2, 0.5]}
dog: {size: [0.8, 0.3, 0.55], spread: 0.35, speed: 2, group: pet}
cat: {size: [0.5, 0.2, 0.3], spread: 0.25, speed: 1, on_ground: false, group: pet}

# On wheels
car: {size: [4.4, 1.8, 1.6], spread: 0.1, speed: 8, group: vehicle, prompts: [car, suv, van], colour_band: [0.4, 0.8],
  kinds: {sedan: [1.45, 0.5], suv: [1.7, 0.3], van: [2.1, 0.1], pickup: [1.9, 0.1]}}
truck: {size: [6.5, 2.3, 2.7], spread: 0.25, speed: 8, group: vehicle, prompts: [truck, lorry],
  kinds: {suv: [1.8, 0.1], pickup: [1.9, 0.2], van: [2.2, 0.2], lorry: [3.1, 0.5]}}
bus: {size: [11.0, 2.6, 3.2], spread: 0.12, speed: 8, group: vehicle, colour_band: [0.55, 0.85]}
van: {size: [5.2, 2.0, 2.1], spread: 0.15, speed: 8, group: vehicle, colour_band: [0.4, 0.8]}
trailer: {size: [10.0, 2.5, 3.5], spread: 0.3, speed: 8, group: vehicle}
tractor: {size: [4.2, 2.2, 2.8], spread: 0.2, speed: 4, group: vehicle}
excavator: {size: [7.0, 2.7, 3.1], spread: 0.3, speed: 1, group: vehicle}
forklift: {size: [3.2, 1.2, 2.2], spread: 0.15, speed: 2, group: vehicle}
bicycle: {size: [1.7, 0.6, 1.1], spread: 0.15, speed: 4, group: two-wheeler}
motorcycle: {size: [2.0, 0.75, 1.25], spread: 0.15, speed: 8, group: two-wheeler, prompts: [motorcycle, motor scooter]}
cart: {size: [0.95, 0.55, 1.0], spread: 0.15, speed: 1.2, group: pushed, prompts: [cart, trolley]}
pallet jack: {size: [1.55, 0.55, 1.2], spread: 0.1, speed: 1.2, group: pushed}
dolly: {size: [0.5, 0.5, 1.2], spread: 0.12, speed: 1.2, group: pushed, prompts: [hand truck]}
stroller: {size: [0.9, 0.6, 1.0], spread: 0.12, speed: 1.2, group: pushed}
wheelchair: {size: [1.0, 0.7, 1.0], spread: 0.15, speed: 1.2}
stretcher: {size: [2.0, 0.7, 0.9], spread: 0.2, speed: 1.2, prompts: [hospital stretcher]}
robot: {size: [0.7, 0.5, 0.8], spread: 0.5, speed: 1}

# Streets and yards
traffic cone: {size: [0.35, 0.35, 0.7], spread: 0.22, colour_band: [0.4, 0.9]}
barrier: {size: [2.0, 0.5, 1.0], spread: 0.2}
bollard: {size: [0.2, 0.2, 0.9], spread: 0.2}
bench: {size: [1.7, 0.6, 0.85], spread: 0.15}
fire hydrant: {size: [0.35, 0.35, 0.75], spread: 0.2}
gate: {size: [4.0, 0.2, 1.8], spread: 0.4}
stop sign: {size: [0.75, 0.1, 0.75], spread: 0.2, on_ground: false}
traffic sign: {size: [0.6, 0.1, 0.7], spread: 0.35, on_ground: false}
traffic light: {size: [0.35, 0.3, 1.0], spread: 0.25, on_ground: false}

# Furniture
chair: {size: [0.55, 0.55, 0.9], spread: 0.15, group: seat, prompts: [chair, office chair, wooden chair, chair back]}
stool: {size: [0.38, 0.38, 0.62], spread: 0.25, group: seat}
sofa: {size: [2.0, 0.9, 0.85], spread: 0.12, group: seat}
table: {size: [1.4, 0.8, 0.75], spread: 0.15, group: surface, prompts: [table, desk], colour_band: [0.0, 0.3]}
counter: {size: [2.0, 0.62, 0.92], spread: 0.1, group: surface, prompts: [countertop, kitchen counter]}
workbench: {size: [1.8, 0.75, 0.9], spread: 0.12, group: surface, colour_band: [0.0, 0.3]}
cabinet: {size: [0.8, 0.5, 1.0], spread: 0.45, on_ground: false, group: surface, prompts: [cabinet, chest of drawers]}
shelf: {size: [1.2, 0.45, 1.9], spread: 0.35, group: surface, prompts: [shelving unit, bookcase]}
wardrobe: {size: [1.2, 0.6, 2.0], spread: 0.12}
locker: {size: [0.9, 0.45, 1.8], spread: 0.15}
bed: {size: [2.0, 1.4, 0.65], spread: 0.25}
lamp: {size: [0.3, 0.3, 0.6], spread: 0.6, on_ground: false}
plant: {size: [0.5, 0.5, 0.8], spread: 0.6, on_ground: false, prompts: [potted plant, houseplant]}
whiteboard: {size: [1.5, 0.05, 1.0], spread: 0.25, on_ground: false}
bin: {size: [0.4, 0.4, 0.6], spread: 0.35, prompts: [trash can]}

# Parts of buildings, and what keeps them safe
door: {size: [0.9, 0.1, 2.05], spread: 0.08}
roller door: {size: [3.0, 0.2, 3.2], spread: 0.25, group: door, prompts: [roller shutter door]}
elevator: {size: [1.1, 0.1, 2.1], spread: 0.08, group: door, prompts: [elevator door]}
stairs: {size: [2.5, 1.2, 1.8], spread: 0.5, prompts: [staircase]}
sink: {size: [0.55, 0.45, 0.2], spread: 0.4, on_ground: false}
toilet: {size: [0.68, 0.4, 0.76], spread: 0.2}
bathtub: {size: [1.7, 0.75, 0.55], spread: 0.12}
radiator: {size: [1.0, 0.1, 0.6], spread: 0.25, on_ground: false}
fire extinguisher: {size: [0.18, 0.18, 0.55], spread: 0.18, on_ground: false}
first aid kit: {size: [0.3, 0.12, 0.25], spread: 0.3, on_ground: false}
wet floor sign: {size: [0.3, 0.3, 0.62], spread: 0.12}
exit sign: {size: [0.33, 0.05, 0.18], spread: 0.25, on_ground: false}

# Appliances and electronics
fridge: {size: [0.7, 0.7, 1.75], spread: 0.2, prompts: [refrigerator]}
oven: {size: [0.6, 0.6, 0.75], spread: 0.22, on_ground: false, group: cooker}
microwave: {size: [0.5, 0.38, 0.3], spread: 0.15, on_ground: false, group: cooker}
dishwasher: {size: [0.6, 0.6, 0.85], spread: 0.06}
washing machine: {size: [0.6, 0.6, 0.88], spread: 0.1}
vending machine: {size: [0.95, 0.8, 1.83], spread: 0.06}
coffee machine: {size: [0.35, 0.25, 0.37], spread: 0.25, on_ground: false}
kettle: {size: [0.22, 0.16, 0.24], spread: 0.15, on_ground: false}
tv: {size: [1.1, 0.08, 0.65], spread: 0.28, on_ground: false, group: screen, prompts: [television]}
monitor: {size: [0.56, 0.18, 0.42], spread: 0.2, on_ground: false, group: screen, prompts: [computer monitor]}
laptop: {size: [0.33, 0.24, 0.22], spread: 0.2, on_ground: false, group: screen}
keyboard: {size: [0.42, 0.14, 0.03], spread: 0.4, on_ground: false, prompts: [computer keyboard]}
printer: {size: [0.48, 0.42, 0.35], spread: 0.5, on_ground: false}
phone: {size: [0.15, 0.075, 0.08], spread: 0.7, on_ground: false, prompts: [mobile phone, telephone]}
microscope: {size: [0.3, 0.2, 0.42], spread: 0.2, on_ground: false}
iv stand: {size: [0.55, 0.55, 1.9], spread: 0.15, speed: 1, prompts: [iv drip stand]}

# What is carried
backpack: {size: [0.32, 0.22, 0.46], spread: 0.15, on_ground: false, group: luggage}
bag: {size: [0.36, 0.16, 0.32], spread: 0.35, on_ground: false, group: luggage, prompts: [handbag, shopping bag]}
suitcase: {size: [0.43, 0.26, 0.65], spread: 0.22, speed: 1.2, on_ground: false, group: luggage}
basket: {size: [0.45, 0.32, 0.26], spread: 0.35, on_ground: false}
bucket: {size: [0.3, 0.3, 0.3], spread: 0.25, on_ground: false}
bottle: {size: [0.075, 0.075, 0.25], spread: 0.22, on_ground: false}
cup: {size: [0.11, 0.08, 0.1], spread: 0.2, on_ground: false, prompts: [cup, mug]}
bowl: {size: [0.18, 0.18, 0.075], spread: 0.3, on_ground: false}
book: {size: [0.23, 0.16, 0.12], spread: 0.8, on_ground: false}
shoe: {size: [0.28, 0.1, 0.11], spread: 0.35, on_ground: false}

# Warehouses and factories
box: {size: [0.5, 0.4, 0.35], spread: 0.45, on_ground: false, prompts: [cardboard box]}
plastic crate: {size: [0.6, 0.4, 0.3], spread: 0.3, on_ground: false, group: box, prompts: [plastic crate, storage tote]}
wooden crate: {size: [1.0, 0.8, 0.8], spread: 0.45, on_ground: false, group: box}
pallet: {size: [1.2, 0.9, 0.15], spread: 0.2, on_ground: false, prompts: [wooden pallet]}
barrel: {size: [0.58, 0.58, 0.88], spread: 0.15, on_ground: false, prompts: [barrel, oil drum]}
gas cylinder: {size: [0.25, 0.25, 1.2], spread: 0.35}
ladder: {size: [0.8, 0.5, 1.8], spread: 0.3}
conveyor: {size: [4.0, 0.7, 0.85], spread: 0.25, prompts: [conveyor belt]}
robot arm: {size: [1.0, 0.5, 1.3], spread: 0.5, on_ground: false, prompts: [industrial robot arm]}
scissor lift: {size: [2.2, 1.0, 2.3], spread: 0.35, speed: 1, group: vehicle}
toolbox: {size: [0.5, 0.25, 0.25], spread: 0.3, on_ground: false, group: box}
hard hat: {size: [0.28, 0.22, 0.16], spread: 0.12, on_ground: false}
