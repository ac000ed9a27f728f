// Sensitivity, specificity and the share referred against the threshold, with their intervals.
#let data = json(bytes(sys.inputs.data))
#let (width, height) = (120mm, 60mm)
#let spot(x, y) = (x * width, (1 - y) * height)
#let pen(measure) = (paint: rgb(measure.colour), thickness: 1.2pt, dash: measure.dash)

#set document(title: "Consilium calibration", date: none)
#set text(font: "Noto Sans", size: 8pt)
#set page(width: width + 28mm, height: auto, margin: (left: 18mm, rest: 8mm), fill: white)

#for plot in data.plots [
  #text(size: 11pt, weight: "bold", plot.title) \
  #plot.chosen
  #v(2mm)
  #box(width: width, height: height, stroke: 0.5pt + gray, {
    for step in range(6) {
      place(dx: -10mm, dy: (1 - step / 5) * height - 1mm, box(width: 8.5mm, align(right)[#(step * 20)%]))
      place(dx: step / 5 * width - 5mm, dy: height + 1.5mm, box(width: 10mm, align(center, str(step / 5))))
    }
    for measure in plot.measures {
      let along(column) = measure.points.map(point => spot(point.at(0), point.at(column)))
      place(polygon(fill: rgb(measure.colour).transparentize(85%), ..along(2), ..along(3).rev()))
      place(curve(stroke: pen(measure), curve.move(along(1).first()), ..along(1).map(curve.line)))
    }
    place(line(start: spot(plot.threshold, 0), end: spot(plot.threshold, 1), stroke: 0.8pt))
  })
  #v(3mm)
  #align(center)[Threshold]
  #for measure in plot.measures [#box(line(length: 8mm, stroke: pen(measure)), baseline: -1mm) #measure.title #h(4mm)]
  Bands are 95% intervals.
  #v(4mm)
]
#text(size: 7pt, fill: luma(90), data.disclaimer)
