// The report. Every text arrives as data, so none of it is read as markup.
#let data = json(bytes(sys.inputs.data))
#let (ink, quiet, warm, cool) = (rgb("#1b1f24"), rgb("#5b6570"), rgb("#a85700"), rgb("#00639e"))
#let small(body) = text(size: 7pt, fill: quiet, body)
#let title(body) = block(above: 10pt, below: 5pt, sticky: true, text(size: 8pt, weight: "bold", fill: quiet, body))
#let rule = block(above: 6pt, below: 6pt, line(length: 100%, stroke: 0.4pt + quiet))
#let bar(share) = box(width: 100%, height: 4pt, fill: luma(228), baseline: -1pt,
  place(box(width: share * 100%, height: 4pt, fill: quiet)))
// A word that is longer than a line may break anywhere.
#let breakable(words) = words.replace(regex("\S{48,}"), found => found.text.clusters().join("\u{200b}"))
#let typed(words) = for each in words.split("\n") {
  if each.trim() == "" { v(4pt) } else { par(text(size: 10pt, breakable(each))) }
}

#set document(title: "Consilium report", date: none)
#set text(font: "Noto Sans", size: 8.5pt, fill: ink)
#set par(leading: 0.5em, spacing: 0.6em)
#set page("a4", margin: (x: 15mm, top: 15mm, bottom: 20mm),
  // A loose page still says whose it is, and whether it was signed.
  header: context if here().page() > 1 { grid(columns: (1fr, auto), gutter: 8pt, small(data.patient), small(data.status)) },
  footer: [
    #line(length: 100%, stroke: 0.4pt + quiet)
    #grid(columns: (1fr, auto), row-gutter: 4pt, text(weight: "bold", data.disclaimer),
      context small[Page #counter(page).display() of #counter(page).final().first()], small(data.made_by))
  ])

#let bars(table) = grid(columns: (50%, 1fr, auto, auto), row-gutter: 3.5pt, column-gutter: 5pt,
  align: (left, left, right, right), grid.header(grid.cell(colspan: 4, small(table.title))),
  ..table.rows.map(row =>
    (text(size: 7.5pt, row.name), bar(row.share), text(size: 7.5pt, row.value), small(row.aside))).flatten())

#let answer(each) = block(width: 100%, inset: 7pt, radius: 3pt, fill: luma(246))[
  #small(each.title)

  #text(size: 9.5pt, weight: "bold", fill: (serious: warm, calm: cool).at(each.tone, default: ink),
    each.headline)

  #if each.score != "" [#each.score.] #each.lines.join(" ")

  #for table in each.tables { v(2pt); bars(table) }
  #v(2pt)
  #small(each.notes.join(" "))
]

#grid(columns: (auto, 1fr, auto), align: horizon,
  if data.logo != none { pad(right: 8pt, image(bytes(data.logo), height: 14mm, fit: "contain")) },
  stack(spacing: 5pt, text(size: 14pt, weight: "bold", if data.institution == "" { "Imaging report" } else { data.institution }),
    if data.address != "" { text(fill: quiet, data.address) }),
  pad(left: 8pt, box(inset: 5pt, radius: 2pt, stroke: 0.8pt + if data.signed { ink } else { warm },
    text(weight: "bold", fill: if data.signed { ink } else { warm }, if data.signed [Signed report] else { data.status }))))
#rule
#grid(columns: (auto, 1fr, auto, 1fr), row-gutter: 5pt, column-gutter: 7pt,
  ..data.facts.map(((name, value)) =>
    (text(fill: quiet, name), text(weight: if name == "Patient" { "bold" } else { "regular" }, breakable(value)))).flatten())
#rule

#if data.unread != none { block(above: 9pt, text(size: 10pt, data.unread)) }
#if data.conclusions.len() > 0 { title[The reader's conclusion] }
#for (diagnosis, words, byline) in data.conclusions {
  block(below: 8pt, {
    par(text(size: 12.5pt, weight: "bold", breakable(diagnosis)))
    if words != "" { typed(words) }
    par(text(fill: quiet, byline))
  })
}
#for (heading, words) in data.sections { title(heading); typed(words) }
#if data.signed { block(above: 10pt, text(size: 10pt, weight: "bold", data.status)) }
#for (heading, words) in data.addenda { title(heading); typed(words) }

#if data.overall != "" {
  block(above: 12pt, breakable: false, { rule; text(size: 10pt)[*#data.models for all images together:* #data.overall] })
}
#for part in data.parts {
  block(above: 12pt, sticky: true, breakable: false, {
    rule
    text(size: 10pt, weight: "bold", data.models)
    h(6pt)
    text(fill: quiet, breakable(part.name) + " · " + part.about)
    for each in part.notices { par(each) }
    if part.summary != "" { par(text(weight: "bold", part.summary)) }
  })
  for pair in part.answers.chunks(2) {
    block(breakable: false, below: 5pt, grid(columns: (1fr,) * pair.len(), gutter: 5pt, ..pair.map(answer)))
  }
  for each in part.lines { par(each) }
  for table in part.tables { block(width: 60%, above: 8pt, bars(table)) }
  if data.meaning != "" { par(small(data.meaning)) }
  let across = if part.pictures.len() == 5 { 5 } else { calc.clamp(part.pictures.len(), 3, 4) }
  for row in part.pictures.chunks(across) {
    block(breakable: false, grid(columns: (1fr,) * across, gutter: 4pt, ..row.map(((name, picture)) => stack(spacing: 3pt,
      box(width: 100%, fill: luma(246), image(bytes(picture), width: 100%, height: 168mm / across, fit: "contain")),
      small(name)))))
  }
  for (heading, lines) in (("Measurements", part.measurements), ("The reader's marks", part.marks)) {
    if lines.len() > 0 { title(heading) }
    for each in lines { par(breakable(each)) }
  }
}
