// A labelled multi-panel figure from the lab.
#let data = json(bytes(sys.inputs.data))
#let columns = if data.panels.len() <= 4 { data.panels.len() } else if data.panels.len() <= 6 { 3 } else { 4 }

#set document(title: "Consilium figure", date: none)
#set text(font: "Noto Sans", size: 8pt)
#set par(leading: 0.5em)
#set page(width: calc.max(columns, 2) * 62mm + 10mm, height: auto, margin: 5mm, fill: white)

#text(size: 11pt, weight: "bold", data.title)
#grid(columns: (1fr,) * columns, column-gutter: 5pt, row-gutter: 9pt,
  ..data.panels.enumerate().map(((number, panel)) => stack(spacing: 4pt,
    box(width: 100%, fill: black, image(bytes(panel.picture), width: 100%, height: 58mm, fit: "contain")),
    [*#numbering("(a)", number + 1)* #panel.title],
    text(size: 7pt, fill: luma(90), panel.settings))))
#text(size: 7pt, fill: luma(90), data.disclaimer)
