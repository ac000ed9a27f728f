// The lines along the foot of an exported picture, white on black.
#let data = json(bytes(sys.inputs.data))
#set page(width: data.width * 1pt, height: auto, margin: data.size * 0.5pt, fill: black)
#set text(font: "Noto Sans", size: data.size * 1pt, fill: white)
#set par(leading: 0.45em, spacing: 0.5em)
#for each in data.lines { par(each) }
