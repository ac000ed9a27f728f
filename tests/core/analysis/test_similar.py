import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from core.analysis.similar import Index

VALUES = np.random.default_rng(0).normal(3, 1, (60, 16))


def test_nearest_are_scikit_learns():
    scaled = StandardScaler().fit(VALUES[1:]).transform(VALUES)
    expected = NearestNeighbors(metric="cosine").fit(scaled[1:]).kneighbors(scaled[:1])[1][0]
    assert Index(VALUES[1:], [()] * 59).nearest(VALUES[0], ()) == expected.tolist()


def test_a_patient_is_left_out_by_any_chain_of_names():
    patients = [("pixels", "case"), ("case", "id"), ("id",), ("other",)]
    assert Index(VALUES[:4], patients).nearest(VALUES[0], ["pixels"]) == [3]


def test_agreement_gets_nothing_from_a_patients_own_pictures():
    values, labels = np.repeat(VALUES, 6, 0), np.repeat(np.arange(60) % 2, 6).tolist()
    assert Index(values, [()] * 360).agreement(labels) == 1
    assert Index(values, [(str(k // 6),) for k in range(360)]).agreement(labels) < 0.7
