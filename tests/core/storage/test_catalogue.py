from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from core.io.acquisition import Acquisition
from core.io.series import Series, Source
from core.storage.catalogue import Catalogue

names = st.text("abÁB%_' ", min_size=1, max_size=5)
days = st.dates().map(str)
plain = str.maketrans("ÁB", "ab")


@given(st.lists(st.tuples(names, days), max_size=12), names, days)
def test_search_and_order_match_plain_python(people, text, since):
    about = [Acquisition(patient_name=name, study_date=day) for name, day in people]
    series = [Series((Source(str(n)),), each) for n, each in enumerate(about)]
    with closing(Catalogue(None)) as catalogue:
        by_id = dict(zip(catalogue.add(series, dict.fromkeys(map(str, range(12)), "")), people, strict=True))
        assert set(catalogue.matching(text, since).tolist()) == {
            number
            for number, (name, day) in by_id.items()
            if day >= since and all(word in name.translate(plain) for word in text.translate(plain).split())
        }
        assert [by_id[each][1] for each in catalogue.order("moment")] == sorted(day for _, day in people)
        assert [each.series[0].acquisition for each in catalogue.studies(by_id)] == about
