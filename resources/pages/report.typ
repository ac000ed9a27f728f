// The one-page report. Every text arrives as data, so none of it is read as markup.
#let data = json(bytes(sys.inputs.data))
#let (ink, quiet, warm, cool) = (rgb("#1b1f24"), rgb("#5b6570"), rgb("#a85700"), rgb("#00639e"))
#let small(body) = text(size: 7pt, fill: quiet, body)
#let title(body) = block(above: 9pt, below: 5pt, text(size: 7.5pt, weight: "bold", fill: quiet, upper(body)))
#let bar(share) = box(width: 100%, height: 4pt, fill: luma(228), baseline: -1pt,
  place(box(width: share * 100%, height: 4pt, fill: quiet)))

#set document(title: "Consilium second opinion", date: none)
#set text(font: "Noto Sans", size: 8.5pt, fill: ink)
#set par(leading: 0.5em, spacing: 0.7em)
#set page("a4", margin: (x: 15mm, top: 13mm, bottom: 19mm), footer: [
  #line(length: 100%, stroke: 0.4pt + quiet)
  #text(weight: "bold", data.disclaimer) #h(1fr) #small(data.made_by)
])

#let opinion(each) = block(width: 100%, inset: 8pt, radius: 3pt, fill: luma(246))[
  #small(upper(each.title))

  #text(size: 11.5pt, weight: "bold", fill: (serious: warm, calm: cool).at(each.tone, default: ink),
    grid(columns: (1fr, auto), gutter: 6pt, each.headline, each.score))

  #each.lines.join(" ")

  #for (heading, rows) in each.tables {
    v(2pt)
    grid(columns: (52%, 1fr, 20pt, 22pt), row-gutter: 4pt, column-gutter: 4pt, align: (left, left, right, right),
      grid.cell(colspan: 4, small(heading)),
      ..rows.map(((name, share, words, aside)) =>
        (text(size: 7.5pt, name), bar(share), text(size: 7.5pt, words), small(aside))).flatten())
  }
  #v(2pt)
  #small(each.notes.join(" "))
]

#let body = [
  #text(size: 15pt, weight: "bold")[Second opinion] #h(1fr) #text(fill: quiet)[Consilium]
  #line(length: 100%, stroke: 0.8pt)
  #grid(columns: (auto, 1fr), gutter: 5pt, ..data.facts.map(((name, value)) => (text(fill: quiet, name), value)).flatten())
  #v(4pt)
  #grid(columns: (1fr,) * 3, gutter: 4pt, ..data.views.map(view => stack(spacing: 3pt,
    box(width: 100%, fill: black, image(bytes(view.picture), width: 100%, height: 52mm, fit: "contain")),
    small(view.title))))
  #if data.summary != none { block(above: 9pt, text(size: 10pt, weight: "bold", data.summary)) }
  #v(2pt)
  #grid(columns: (1fr,) * calc.max(data.opinions.len(), 1), gutter: 5pt, ..data.opinions.map(opinion))
  #small(data.meaning)
  #v(6pt)
  #grid(columns: (1fr, 1fr), gutter: 12pt, ..data.sections.map(((heading, lines)) => [
    #title(heading)
    #for each in lines { par(each) }
  ]))
]

// A long case is set smaller, never cut or carried over to a second page.
#layout(room => {
  let fits(factor) = measure(block(width: room.width / factor, body)).height * factor <= room.height
  let factor = range(20, 3, step: -1).map(n => n / 20).find(fits)
  let factor = if factor == none { 0.15 } else { factor }
  place(scale(factor * 100%, origin: top + left, reflow: true, block(width: room.width / factor, body)))
})
