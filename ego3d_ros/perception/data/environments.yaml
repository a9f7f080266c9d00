# For each environment:
#   signs          what shows that the robot is there
#   vocabulary     the labels that are tracked
#   others         the only further labels whose priors hold there; by default all do
#   priors         where things differ from priors.yaml
# A long vocabulary has a label for every piece of clutter. Three more fields keep that off the map,
# and do not apply to a vocabulary of the user's:
#   decoys         phrases that are never reported, and take the boxes that fit them best
#   faintest       the weakest box that counts, as a share of the threshold
#   sensitivities  of an open-vocabulary detector, for labels that are rare there

outdoor:
  signs: [
    car, truck, bus, tree, bush, grass, sky, building, house, road, parking lot, street light,
    traffic light,
  ]
  vocabulary: [car, truck, bus, person, bicycle, motorcycle, traffic cone]
  # A street lamp is no lamp, and a flower bed no bed.
  others: [
    van, trailer, tractor, excavator, forklift, stroller, wheelchair, dog, barrier, bollard, bench,
    bin, fire hydrant, gate, pallet, stop sign, traffic sign, traffic light,
  ]
  priors:
    bin: {size: [0.6, 0.6, 1.05], spread: 0.2, prompts: [trash can, wheelie bin]}

indoor:
  signs: [
    room, corridor, ceiling, ceiling light, chair, table, sofa, bed, cabinet, countertop, sink,
    toilet, shelving unit, computer monitor, whiteboard, curtain, book, cup,
  ]
  vocabulary: [
    person, dog, cat, chair, stool, sofa, table, counter, cabinet, shelf, bed, lamp, plant,
    bin, door, stairs, sink, toilet, fire extinguisher, wet floor sign, traffic cone,
    fridge, oven, microwave, washing machine, vending machine, tv, monitor, laptop, keyboard,
    printer, microscope, backpack, bag, suitcase, basket, bottle, cup, bowl, book, box, pallet,
    ladder, cart, wheelchair, forklift, bicycle, motorcycle, car,
  ]
  decoys: [
    wall, floor, window, cabinet door, wall shelf, poster, picture frame, leaflet,
    sheet of paper, power socket, cable, tray, food container, whiteboard,
  ]
  faintest: 0.75
  sensitivities: {
    table: 0.7, stool: 0.7, shelf: 0.6, bed: 0.6, lamp: 0.7, bin: 0.7, stairs: 0.5,
    sink: 0.6, toilet: 0.6, fire extinguisher: 0.7, wet floor sign: 0.6, fridge: 0.6, oven: 0.6,
    microwave: 0.6, washing machine: 0.6, vending machine: 0.6, tv: 0.7, monitor: 0.6, laptop: 0.6,
    keyboard: 0.4, printer: 0.4, microscope: 0.5, backpack: 0.7, bag: 0.7, suitcase: 0.6,
    basket: 0.6, bottle: 0.7, bowl: 0.7, book: 0.6, box: 0.7, pallet: 0.6, ladder: 0.6, cart: 0.7,
    wheelchair: 0.6, forklift: 0.6, bicycle: 0.7, motorcycle: 0.7,
  }

warehouse:
  signs: [warehouse, ceiling light, pallet rack, wooden pallet, cardboard box, forklift]
  vocabulary: [
    person, forklift, truck, car, scissor lift, cart, pallet jack, dolly, pallet, box,
    plastic crate, wooden crate, toolbox, barrel, bucket, gas cylinder, shelf, cabinet, conveyor,
    robot arm, table, chair, monitor, ladder, stairs, door, roller door, bin, traffic cone,
    bollard, barrier, wet floor sign, fire extinguisher,
  ]
  decoys: [wall, floor, window, pillar, pipe, ceiling light, poster]
  faintest: 0.75
  sensitivities: {
    scissor lift: 0.5, pallet jack: 0.7, dolly: 0.5, plastic crate: 0.7, wooden crate: 0.7,
    toolbox: 0.5, bucket: 0.7, gas cylinder: 0.6, conveyor: 0.5, robot arm: 0.5, table: 0.7,
    monitor: 0.6, ladder: 0.6, stairs: 0.5, bin: 0.7, bollard: 0.7, barrier: 0.6,
    wet floor sign: 0.6, fire extinguisher: 0.7,
  }
  priors:
    shelf: {size: [2.7, 1.0, 3.5], spread: 0.5, prompts: [shelf, pallet rack]}
