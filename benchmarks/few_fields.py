"""How well little data teaches, and finds similar cases: `python benchmarks/few_fields.py DATA`.

It learns normal against carcinoma from 30 training fields of each, and scores the test fields. It then
searches those fields for each other, and times a search of 50,000.
"""

import csv
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from core.analysis.similar import Index, appearance
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.support.jobs import in_order
from core.tasks import task_named
from core.training.custom.learn import Plan, learn
from core.training.dataset import read_dataset

LABELS = ("normal", "adenocarcinoma")

task, store, random = task_named("endometrium"), ModelStore(), np.random.default_rng(0)
dataset = read_dataset(task, Path(sys.argv[1]))
tested = dataset.split("test")

searched = list(in_order(lambda each: appearance(Inference(each.image(), store), task.kind), tested))
share = Index(np.array(searched), [(each.group,) for each in tested]).agreement(
    [each.label for each in tested]
)
print(f"Among {len(tested)} test fields, the nearest five share the label {share:.0%} of the time.")

large = Index(random.normal(size=(50_000, 768)).astype(np.float16), [(str(k // 10),) for k in range(50_000)])
start = time.process_time()
for each in searched[:20]:
    large.nearest(each, ["7"])
print(f"A search of 50,000 takes {(time.process_time() - start) / 20 * 1000:.0f} ms.", flush=True)

chosen = [each for each in tested if each.label in LABELS]
for label in LABELS:
    own = [each for each in dataset.split("train") if each.label == label]
    chosen += [own[index] for index in random.choice(len(own), 30, replace=False)]
with tempfile.TemporaryDirectory() as home:
    os.environ["CONSILIUM_HOME"] = home
    with (table := Path(home, "fields.csv")).open("w", encoding="utf-8", newline="") as file:
        rows = ((each.path, each.label, each.group, each.split) for each in chosen)
        csv.writer(file).writerows([("file", "label", "patient", "split"), *rows])
    print(learn(Plan("carcinoma", str(table), task), store).card)
